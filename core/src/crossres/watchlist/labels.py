"""Questions about a gallery's labels. A wrong label would put a wrong name on every match."""

from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from crossres.faces.faces import Faces
from crossres.faces.names import lookalikes, refuse, spelled_within
from crossres.faces.spec import DEFAULT_LAYOUT
from crossres.methods.checked import CheckedMatcher
from crossres.numerics.batching import batches, in_threads
from crossres.numerics.pixels import Array
from crossres.recognition.gallery import Gallery, Probes
from crossres.recognition.recognizer import Recognizer, Scorer, blaming
from crossres.watchlist.portraits import SMALL_BELOW
from crossres.watchlist.roll import PORTRAIT, Roll

_SHOWN = ("gallery", PORTRAIT)
_MOST_JUDGED = 200  # Of one person's pictures.
_MOST_DOUBLES = 4  # Of one picture.
_OTHERWISE = "If the labels are right, pass --trust-labels (trust_labels=True in Python)"


@attrs.frozen
class Judge:
    """Tells people apart by their sharp faces, if there is a matcher that says how."""

    matcher: CheckedMatcher | None

    @classmethod
    def of(cls, recognizer: Recognizer) -> "Judge":
        """Return the judge that a recognizer's own matcher makes."""
        comparer = recognizer.comparer
        matcher = comparer if isinstance(comparer, CheckedMatcher) else comparer.inner_matcher
        if matcher is None or matcher.has_fit:
            return cls(None)
        limits = matcher.can.two_people_below, matcher.can.one_person_above
        return cls(None if limits == (None, None) else matcher)

    def signatures(self, faces: Faces) -> dict[int, Array]:
        """Return the signature of each row that shows a named person, and is large enough."""
        if not (matcher := self.matcher):
            return {}
        named = np.flatnonzero(~np.isin(faces.roles, ("train", "distractor"))).tolist()
        rows = np.array([r for r in named if faces.square(r, matcher.frame).side >= SMALL_BELOW])

        def sign(block: slice) -> list[tuple[int, Array]]:
            with blaming(matcher):
                crops = faces.take(rows[block]).crops(matcher.frame, matcher.frame.side)
                values, ok = matcher.enrol({}, crops)
            return list(zip(rows[block][ok].tolist(), values[ok], strict=True))

        return dict(pair for part in in_threads(sign, batches(len(rows), 16)) for pair in part)

    def question(self, old: Roll, new: Roll, faces: Faces) -> None:
        """Raise `InputError` if the labels of some new faces, with their cards, are in doubt."""
        _question_names(old.named, new.named, chosen=faces.spec.layout != DEFAULT_LAYOUT)
        refuse(
            "do these pictures show one person? They plainly differ. Give each person a folder, a "
            "row or a name of their own, or use --layout names if each file is named for its "
            f"person. {_OTHERWISE}",
            list(self._two_people(old, new, faces.names.tolist())),
        )
        refuse(
            "is each of these one person under two names? Their faces are too alike to be told "
            f"apart. If so, give them one name. {_OTHERWISE}",
            [
                f"{one!r} and {other!r}"
                for one, other in [*self.doubles(old, new), *self.doubles(new, new)]
            ],
        )

    def doubles(self, roll: Roll, new: Roll) -> list[tuple[str, str]]:
        """Return the pairs of names, one from each roll, that share a picture or a face."""
        shown = {card.picture: card.subject for card in new.cards if card.role in _SHOWN}
        pairs = [
            (card.subject, shown[card.picture])
            for card in roll.cards
            if card.picture and card.picture in shown and card.role in _SHOWN
        ]
        if self.matcher and (limit := self.matcher.can.one_person_above) is not None:
            everyone, own = roll.gallery("signature"), new.gallery("signature")
            pairs += [
                (roll.subjects[other], new.subjects[person])
                for person, other in self._closest(everyone, own, limit)
            ]
        return list(dict.fromkeys((min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]))

    def strangers_among(self, others: Faces | None, roll: Roll) -> tuple[Faces | None, list[str]]:
        """Return those of some faces that are not plainly enrolled people's, and a note."""
        if others is None:
            return None, []
        strangers = self._not_enrolled(others, roll)
        return strangers, [f"{len(strangers)} other people serve as strangers."]

    def _not_enrolled(self, others: Faces, roll: Roll) -> Faces:
        signatures = self.signatures(others)
        if (
            not (self.matcher and signatures)
            or (limit := self.matcher.can.one_person_above) is None
        ):
            return others
        own = Gallery(np.stack(list(signatures.values())), np.array(list(signatures)), len(others))
        known = [row for row, _ in self._closest(roll.gallery("signature"), own, limit)]
        return others.take(np.setdiff1d(np.arange(len(others)), known))

    def _closest(self, among: Gallery, own: Gallery, limit: float) -> Iterator[tuple[int, int]]:
        """Yield each signature's owner, with each person whose score with it reaches `limit`."""
        assert self.matcher
        if len(own.owners) and len(among.owners):
            probes = Probes.singly(own.templates)
            with blaming(self.matcher):
                found = among.search(Scorer(self.matcher, {}), probes, _MOST_DOUBLES + 1)
            for row, place in np.argwhere(found.scores >= limit):
                yield int(own.owners[row]), int(found.people[row, place])

    def _two_people(self, old: Roll, new: Roll, names: Sequence[str]) -> Iterator[str]:
        """Yield each subject whose new pictures differ from the enrolled ones, or each other."""
        if not (matcher := self.matcher) or (limit := matcher.can.two_people_below) is None:
            return
        fresh, enrolled = _signed_rows(new), _signed_rows(old, set(new.named))

        def scores(probes: Array, gallery: Array) -> Array:
            with blaming(matcher):
                return matcher.compare({}, probes, gallery).astype(np.float64)

        for subject, rows in fresh.items():
            rows = rows[:: -(-len(rows) // _MOST_JUDGED)]
            values = new.arrays("signature", rows)
            if subject in enrolled:
                means = scores(values, old.arrays("signature", enrolled[subject])).mean(axis=1)
                if means.min() < limit:
                    yield f"{subject!r}: as enrolled, and {names[rows[means.argmin()]]}"
            elif (
                len(rows) > 1 and not (usual := _largest_group(scores(values, values), limit)).all()
            ):
                one, other = (names[rows[place]] for place in (usual.argmax(), usual.argmin()))
                yield f"{subject!r}: {one} and {other}"


def _signed_rows(roll: Roll, subjects: set[str] | None = None) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, card in enumerate(roll.cards):
        if card.signature and (subjects is None or card.subject in subjects):
            rows.setdefault(card.subject, []).append(row)
    return rows


def _largest_group(scores: Array, limit: float) -> Array:
    """Tell which pictures are in the largest of clusters whose mean scores are below `limit`."""
    from scipy.cluster.hierarchy import fcluster, linkage

    top = max(scores.max(), limit)
    tree = linkage((top - scores)[np.triu_indices(len(scores), 1)], "average")
    groups = fcluster(tree, top - limit, "distance")
    return np.asarray(groups == np.bincount(groups).argmax())


def _question_names(old: Sequence[str], new: Sequence[str], *, chosen: bool) -> None:
    """Choosing a layout, such as ``names``, vouches for a set's own names, but for their case."""
    enrolled, doubts = set(old), []
    for group in lookalikes([*(spelled_within(old, new[0]) if len(new) == 1 else old), *new]):
        only_case = len({name.casefold() for name in group}) < len(group)
        vouched = chosen and enrolled.isdisjoint(group) and not only_case
        if not (vouched or enrolled.issuperset(group)):
            doubts.append(" and ".join(map(repr, group)))
    refuse(f"is each of these one person? If so, spell the name one way. {_OTHERWISE}", doubts)
