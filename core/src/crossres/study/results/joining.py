"""Joining runs that tested the same probes, so that their methods can be compared in pairs."""

from collections.abc import Mapping
from typing import Any, TypeVar

import attrs

from crossres.errors import ConfigError
from crossres.study.results.model import WEIGHTS, Cell, Run

R = TypeVar("R", bound=Run)

_LISTS = ("synthesizers", "projectors", "matchers", "imported", "conditions")


def join(runs: Mapping[str, R]) -> R:
    """Return one run with the cells of all. `runs` are named, for the messages."""
    (name, whole), *others = runs.items()
    for other_name, other in others:
        if why := _difference(whole, other):
            raise ConfigError(f"{name} and {other_name} cannot be joined: {why}")
        experiment = {**whole.experiment}
        experiment["sizes"] = sorted({*experiment["sizes"], *other.experiment["sizes"]})
        for key in _LISTS:
            if merged := _by_label(other, key) | _by_label(whole, key):
                experiment[key] = [merged[label] for label in {**_by_label(whole, key), **merged}]
        places = {_place(cell) for cell in whole.cells}
        labels = {method.label for method in whole.methods}
        methods = [*whole.methods, *(m for m in other.methods if m.label not in labels)]
        searched = {(s.method, s.matcher, s.condition, s.size) for s in whole.searches}
        whole = attrs.evolve(
            whole,
            experiment=experiment,
            provenance=other.provenance | whole.provenance,
            notes=list(dict.fromkeys(whole.notes + other.notes)),
            methods=sorted(methods, key=lambda method: not method.control),
            splits=list({(s.audit, s.repeat): s for s in whole.splits + other.splits}.values()),
            cells=whole.cells + [cell for cell in other.cells if _place(cell) not in places],
            searches=whole.searches
            + [
                s
                for s in other.searches
                if (s.method, s.matcher, s.condition, s.size) not in searched
            ],
            sheets={},
            files={**whole.files, **other.files},
            references=list(dict.fromkeys(whole.references + other.references)),
        )
    return attrs.evolve(whole, notes=[*whole.notes, f"Joined from {len(runs)} runs."])


def _difference(one: Run, other: Run) -> str:
    """Say why two runs' figures are not paired, or return nothing."""
    if one.provenance["data digest"] != other.provenance["data digest"]:
        return "they used different pictures or labels, or cropped them differently"
    for audit in (False, True):
        splits = [
            [attrs.evolve(s, training=0, columns={}) for s in run.splits if s.audit == audit]
            for run in (one, other)
        ]
        if all(splits) and splits[0] != splits[1]:
            return "their splits differ; use one seed, protocol and number of repeats"
    if one.provenance["seed"] != other.provenance["seed"]:
        return "their seeds differ, and so do their probes' degradations"
    for key in ("templates", "rank_by", "probes"):
        if one.experiment["protocol"].get(key) != other.experiment["protocol"].get(key):
            return f"their protocol.{key} differs"
    for key in ("degradation", "sweep"):
        if one.experiment.get(key) != other.experiment.get(key):
            return f"their [{key}] differs; name each in [[conditions]] to compare them"
    for key in _LISTS:
        theirs = _by_label(other, key)
        for label, table in _by_label(one, key).items():
            if {**theirs.get(label, table), "title": None} != {**table, "title": None}:
                return f"the label {label!r} stands for different {key}; change one label"
    for key, sha256 in one.provenance.items():
        if key.startswith(WEIGHTS) and other.provenance.get(key, sha256) != sha256:
            return f"the {key} differ; change one label"
    figures = {_place(cell): cell.values for cell in one.cells}
    for cell in other.cells:
        earlier = figures.get(_place(cell), {})
        if any(
            abs(earlier.get(key, value) - value) > 0.005
            for key, value in cell.values.items()
            if key in ("rank1", "accuracy")
        ):
            return f"{cell.method!r} has different figures in each; change one label"
    return ""


def _by_label(run: Run, key: str) -> dict[str, Any]:
    return {table["label"]: table for table in run.experiment.get(key, [])}


def _place(cell: Cell) -> tuple[object, ...]:
    return cell.method, cell.matcher, cell.condition, cell.size, cell.repeat, cell.purpose
