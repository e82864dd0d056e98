"""How the shipped calibration does on people who took no part in it."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from calibration.material import Material
from calibration.searches import Search, searches
from crossres import Array
from crossres.recognition.metrics.evidence import cllr, minimum_cllr
from crossres.recognition.recognizer import Scorer
from crossres_tiny.evidence import ratios
from crossres_tiny.thresholds import for_gallery

FPIR, PEOPLE, DRAWS = 0.01, (1, 3, 10, 20, 30, 237, 5000), 51
_EVERY = 10**6
_MOST_DRAWN = 0.9  # Larger galleries of one set would all be much the same.


def matched(search: Search) -> Array:
    """Tell which probes' best scores reach their thresholds."""
    needed = for_gallery(search.same.shape[1], FPIR, search.traits)
    levels = np.interp(np.log(search.sizes), np.log(list(needed)), list(needed.values()))
    return np.asarray(search.scores.max(axis=1) >= levels)


def rates(material: Material, scorer: Scorer, people: int) -> str:
    """Return the percentage of strangers who match: overall, and by worst state and gallery."""
    if people > len(material.subjects) or not _has_strangers(material, people):
        return ""
    draws = DRAWS if people < _MOST_DRAWN * len(material.subjects) else 1
    hits, states = [], []
    for search in searches(material, scorer, people, draws, _EVERY):
        hits.append(matched(search)[search.strangers])
        states.append(search.states[search.strangers])
    every = pd.Series(np.concatenate(hits))
    worst = every.groupby(np.concatenate(states)).mean().max(), max(own.mean() for own in hits)
    return " / ".join(f"{100 * rate:.1f}" for rate in (every.mean(), *worst))


def by_gallery(sets: Sequence[Material], scorer: Scorer) -> str:
    """Return the table of strangers who match, by set and number of people."""
    rows = [[m.name, *(rates(m, scorer, people) for people in PEOPLE)] for m in sets]
    return _table(["Set", *map(str, PEOPLE)], rows)


def by_group(faces: Material, scorer: Scorer, labels: Path) -> str:
    """Return the same for FairFace's groups, each of which searches galleries of its own."""
    table = pd.read_csv(labels, index_col="path")
    table.index = [Path(name).stem for name in table.index]
    sizes, rows = (1, 10, 100), []
    for column in ("race", "gender"):
        for group, members in table.groupby(column).groups.items():
            own = faces.of_people(list(members))
            rows.append([str(group), *(rates(own, scorer, people) for people in sizes)])
    return _table(["Group", *map(str, sizes)], rows)


def costs(sets: Iterable[Material], scorer: Scorer) -> str:
    """Return the table of Cllr, for a gallery of one person and of 25."""
    rows = [row for material in sets for row in _costs(material, scorer)]
    titles = "Cllr, one person", "Cllr, 25 people", "Its minimum", "Two people above 100, %"
    return _table(["Set", "Probes", *titles], rows)


def _costs(material: Material, scorer: Scorer) -> Iterator[list[str]]:
    for size, state in dict.fromkeys((kind.size, kind.state) for kind in material.kinds):
        own = material._replace(kinds=[k for k in material.kinds if k[:2] == (size, state)])
        alone = _ratios(searches(own, scorer, 1, len(own.subjects), _EVERY))
        among = _ratios(searches(own, scorer, 25, DRAWS, _EVERY))
        misleading = 100 * max(np.mean(impostor > 2) for _, impostor in (alone, among))
        figures = cllr(*alone), cllr(*among), minimum_cllr(*among), misleading
        yield [material.name, f"{size} px, {state}", *(f"{x:.2f}" for x in figures)]


def _ratios(found: Iterable[Search]) -> tuple[Array, Array]:
    """Return the ratios of one person's pairs and of two people's, leaving out the scenes."""
    mated, impostor = [], []
    for search in found:
        plain = search.states != "video"
        own, same = ratios(search.conditions, search.scores)[plain], search.same[plain]
        mated.append(own[same])
        impostor.append(own[~same])
    return np.concatenate(mated), np.concatenate(impostor)


def _has_strangers(material: Material, people: int) -> bool:
    return people < len(
        {*material.subjects, *(s for kind in material.kinds for s in kind.subjects)}
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
