"""Reading models in formats 1 and 2, which are ``.npz`` files with a JSON header."""

import json
import zipfile
from collections.abc import Mapping
from itertools import zip_longest
from pathlib import Path
from typing import IO, Any

import numpy as np

from crossres.frames import ARCFACE, Square
from crossres.methods.structure import structure
from crossres.numerics.pixels import Array
from crossres.recognition.calibration.strangers import Strangers
from crossres.recognition.calibration.thresholds import Calibration
from crossres.storage.arrays import under
from crossres.watchlist import format_1
from crossres.watchlist.archive import names_in, read_array
from crossres.watchlist.contents import Contents
from crossres.watchlist.header import Header
from crossres.watchlist.portraits import CUT, encoded, place_of
from crossres.watchlist.roll import PORTRAIT, ArrayKind, Card, Roll, key_of

_MOVED = {
    "matchers:probe-net": "tiny:first-probe-net",
    "matchers:yunet": "tiny:yunet",
    "sdsr:adapted": "tiny:adapted",
    "sdsr:adapted-net": "tiny:adapted-net",
}
_TINY_ALIGNER = "7e6b488142b75bc9562679805fefe5af82a56c9dabf9d1f16854ba0e930962a5"
"""The hash of the aligner's weights, which format 2 used and did not record."""

_PORTRAIT_SIDE, _PORTRAIT_MARGIN = 112, 1.3


def read_header(path: Path, archive: zipfile.ZipFile) -> dict[str, Any]:
    """Return an archive's header, or raise `ValueError` if it is not that of a model."""
    if "header" not in names_in(path, archive):
        raise ValueError("it has no header")
    header = json.loads(read_array(archive, "header").item())
    if not isinstance(header, dict) or header.pop("format", None) != "crossres-model":
        raise ValueError("its header is another program's")
    return header


def read(path: Path, file: IO[bytes]) -> Contents:
    """Return the contents of such a file. Only the default method takes today's weights."""
    with zipfile.ZipFile(file) as archive:
        table = read_header(path, archive)
        if (version := table.pop("version")) not in (1, 2):
            raise ValueError(f"no archive has the format version {version!r}")
        shapes = table.pop("arrays")
        arrays = {name: read_array(archive, name) for name in names_in(path, archive)}
    del arrays["header"]
    if {name: list(array.shape) for name, array in arrays.items()} != shapes:
        raise ValueError("its arrays are not those that its header lists")
    if version == 1:
        table, arrays = format_1.migrated(table, arrays)

    subjects, facts = table.pop("subjects"), table.pop("calibration")
    table["methods"] = list(map(_method, table["methods"]))
    table["aligner"] = table["aligner"] and _method(table["aligner"])
    roll = _roll(subjects, arrays, aligned=bool(table["aligner"]))
    if successor := _successor(table) if roll.has_pictures else None:
        # Its weights then count as changed, so it is brought up to date when it is loaded.
        table["methods"][0]["table"]["network"] = successor["network"]
    header = structure(Header, table | {"successor": successor})
    return Contents(
        header,
        {method.kind: under(method.kind, arrays) for method in header.methods},
        roll,
        facts
        and _calibration(facts, arrays["thresholds"][:, : len(subjects) - subjects.count("")]),
        Strangers.from_arrays(under("strangers", arrays)),
        version,
    )


def _method(saved: Mapping[str, Any]) -> dict[str, Any]:
    def migrated(table: Mapping[str, Any]) -> dict[str, Any]:
        own = {key: migrated(v) if isinstance(v, dict) else v for key, v in table.items()}
        if (name := str(own.get("name"))) in _MOVED:
            own["name"] = _MOVED[name]
        if own.get("name") == "tiny:yunet" and own.get("tiny", True):
            files.append(_TINY_ALIGNER)
        if own.get("preset") == "adaface" and own.get("order", "") is None:
            own["order"] = "bgr"  # That preset stood for BGR.
        return own

    files = list(saved["files"] or ())
    table = migrated(saved["table"])
    return {**saved, "table": table, "files": None if saved["files"] is None else files}


def _successor(header: Mapping[str, Any]) -> dict[str, Any] | None:
    """A model that was the default one becomes today's default. Others keep their method."""
    table = header["methods"][0]["table"]
    if table["name"] != "tiny:adapted-net" or header["low"] or table["copies"] != 4:
        return None
    if table["network"]["name"] != "tiny:first-probe-net" or table["network"].get("weights"):
        return None
    network = table["network"] | {"name": "tiny:probe-net"}
    kept = {key: table[key] for key in ("matcher", "aligner")}
    return {"name": "tiny:centred-net", "network": network, **kept}


def _calibration(facts: Mapping[str, Any], thresholds: Array) -> Calibration:
    kept = {key: facts[key] for key in ("fpir", "strangers", "lowest_fpir", "tied")}
    kept["sizes"] = [band["size"] for band in facts["bands"]]
    # A score had to exceed these, and now has to reach them.
    raised = np.nextafter(thresholds.astype(np.float64), np.inf)
    return structure(Calibration, kept, "calibration", ready={"thresholds": raised})


def _roll(subjects: list[str], arrays: Mapping[str, Array], *, aligned: bool) -> Roll:
    """Put each person's templates on cards, beside their kept crops or else their portrait."""
    templates, owners = arrays["gallery"], arrays["owners"]
    if owners.shape != templates.shape[:1] or not set(owners.tolist()) <= set(range(len(subjects))):
        raise ValueError("its gallery does not agree with its subjects")
    by_key: dict[str, bytes] = {}

    def kept(content: bytes) -> str:
        by_key[key := key_of(content)] = content
        return key

    cards, crops = [], [list[tuple[str, str]]() for _ in subjects]
    if learned := under("faces", arrays):  # Those of strangers, with the role probe, are dropped.
        numbers, unnamed = (
            {s: n for n, s in enumerate(subjects)},
            len(subjects) - subjects.count(""),
        )
        for crop, subject, role in zip(
            learned["crops"], learned["subjects"].tolist(), learned["roles"], strict=True
        ):
            if role == "train":
                cards.append(Card(subject, "train", kept(encoded(crop)), CUT))
            elif role == "distractor":
                crops[unnamed].append((kept(encoded(crop)), CUT))
                unnamed += 1
            elif role != "probe":
                crops[numbers[subject]].append((kept(encoded(crop)), CUT))

    middle = _PORTRAIT_SIDE * (0.5 + 0.5j)
    place = place_of(ARCFACE.face(Square(middle, _PORTRAIT_SIDE / _PORTRAIT_MARGIN)))
    starts = np.searchsorted(owners, np.arange(len(subjects) + 1))
    for number, subject in enumerate(subjects):
        if subject and "portraits" in arrays:
            portrait = arrays["portraits"][slice(*arrays["portrait_edges"][number : number + 2])]
            if learned or not aligned:
                cards.append(Card(subject, PORTRAIT, kept(portrait.tobytes())))
            else:
                crops[number].append((kept(portrait.tobytes()), place))
        own = [
            kept(template.tobytes()) for template in templates[starts[number] : starts[number + 1]]
        ]
        for picture, template in zip_longest(crops[number] or [("", "")], own):
            key, where = picture or ("", "")
            role = "gallery" if subject else "distractor"
            cards.append(Card(subject, role, key, where, template or ""))
    kinds = {"template": ArrayKind(templates.dtype.str, templates.shape[1:])} if subjects else {}
    return Roll([card.sealed() for card in cards], by_key, by_key, kinds)
