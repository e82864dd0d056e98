"""Questions about a gallery's labels. A wrong label would put a wrong name on every match."""

from collections.abc import Iterator, Sequence

import numpy as np

from crossres.data.faces import Faces
from crossres.data.names import lookalikes, refuse
from crossres.data.spec import DEFAULT_LAYOUT
from crossres.methods.checked import CheckedMatcher
from crossres.numerics.batching import in_threads
from crossres.numerics.pixels import Rows
from crossres.recognition.recognizer import Recognizer, blaming

SMALLEST_JUDGED = 48
"""Smaller faces of one person can score as low as those of two people."""

_MOST_JUDGED = 200  # Of one person's pictures.
_OTHERWISE = "If the labels are right, pass --trust-labels (trust_labels=True in Python)"


def question_labels(faces: Faces, recognizer: Recognizer, enrolled: Sequence[str] = ()) -> None:
    """Raise `InputError` if one person may have two names, or one name plainly covers two people.

    `enrolled` are the names that a model has already.
    """
    if not recognizer.compares:
        return
    rows = np.flatnonzero(faces.usable & np.isin(faces.roles, ("", "gallery")))
    _question_names(faces, rows, enrolled)
    comparer = recognizer.comparer
    matcher = comparer if isinstance(comparer, CheckedMatcher) else comparer.inner_matcher
    if matcher and matcher.two_people_below is not None:
        with blaming(matcher):
            refuse(
                "do these pictures show one person? They plainly differ. Give each person a folder "
                "or a row of their own, or use --layout names if each file is named for its "
                f"person. {_OTHERWISE}",
                list(_two_people(faces, rows, matcher, matcher.two_people_below)),
            )


def _question_names(faces: Faces, rows: Rows, enrolled: Sequence[str]) -> None:
    # Choosing a layout, such as "names", says that the set's own names are meant.
    names, old = faces.subjects[rows].tolist(), set(enrolled)
    doubts = [
        " and ".join(map(repr, group))
        for group in lookalikes([*enrolled, *names])
        if not old.issuperset(group)
        and (faces.spec.layout == DEFAULT_LAYOUT or not old.isdisjoint(group))
    ]
    refuse(f"is each of these one person? If so, spell the name one way. {_OTHERWISE}", doubts)


def _two_people(faces: Faces, rows: Rows, matcher: CheckedMatcher, limit: float) -> Iterator[str]:
    """Yield each subject whose pictures fall into two groups with a mean score below `limit`."""
    by_subject: dict[str, list[int]] = {}
    for row in rows.tolist():
        if faces.square(row, matcher.frame).side >= SMALLEST_JUDGED:
            by_subject.setdefault(faces.subjects[row], []).append(row)

    def odd_one(own: list[int]) -> str:
        from scipy.cluster.hierarchy import fcluster, linkage

        pictures = faces.take(np.array(own[:: -(-len(own) // _MOST_JUDGED)]))
        values, ok = matcher.enrol({}, pictures.crops(matcher.frame, matcher.frame.side))
        if ok.sum() < 2:
            return ""
        scores = matcher.compare({}, values[ok], values[ok]).astype(np.float64)
        top = max(scores.max(), limit)
        tree = linkage((top - scores)[np.triu_indices(len(scores), 1)], "average")
        groups, names = fcluster(tree, top - limit, "distance"), pictures.names[ok]
        usual = groups == np.bincount(groups).argmax()
        if usual.all():
            return ""
        return f"{pictures.subjects[0]!r}: {names[usual][0]} and {names[~usual][0]}"

    return filter(None, in_threads(odd_one, (own for own in by_subject.values() if len(own) > 1)))
