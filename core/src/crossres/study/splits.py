"""What a result folder keeps of a split: who was searched for, and among whom."""

import numpy as np

from crossres.recognition.pipeline.lineup import Lineup
from crossres.recognition.protocols.population import Population
from crossres.recognition.protocols.splits import Split
from crossres.study.results.model import SplitRecord

_MOST_GROUPS = 100


def split_record(
    population: Population,
    split: Split,
    lineup: Lineup,
    repeat: int,
    asked: tuple[str, ...],
    *,
    audit: bool,
) -> SplitRecord:
    """Return what a result folder keeps of a split. `asked` are the columns to keep in any case."""
    faces, pairs = population.faces, split.pairs
    probes, references = lineup.probes.firsts(), lineup.columns.firsts()
    mates = np.full(len(probes), -1)
    mates[lineup.truth.mated[::-1, 0]] = lineup.truth.mated[::-1, 1]
    if pairs:
        probes, references = probes[pairs.rows[:, 1]], references[pairs.rows[:, 0]]
        mates = np.where(pairs.same, np.arange(len(probes)), -1)
    names = faces.subjects[references]
    unnamed = faces.roles[references] == "distractor"
    names[unnamed] = "distractor " + faces.names[references[unnamed]]
    facts = {title: column[probes].tolist() for title, column in faces.columns.items()}
    own_folds = population.pairs and population.pairs.folds.any()
    return SplitRecord(
        repeat=repeat,
        audit=audit,
        pairs=bool(pairs),
        probes=faces.names[probes].tolist(),
        subjects=faces.subjects[probes].tolist(),
        mates=mates.tolist(),
        references=names.tolist(),
        gallery=faces.names[split.gallery].tolist(),
        training=len(split.training),
        columns={t: v for t, v in facts.items() if t in asked or len(set(v)) <= _MOST_GROUPS},
        folds=pairs.folds.tolist() if pairs and own_folds else [],
    )
