"""Using a model on picture files. One bad file stops no other."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from crossres.data import load_probe
from crossres.errors import ConfigError, InputError
from crossres.numerics.batching import batches
from crossres.numerics.pixels import Bytes, is_flat, to_bytes, to_pillow
from crossres.saved.header import Header
from crossres.saved.model import Answer, Model
from crossres.storage.outdir import claim, output_folder

SYNTHETIC = "crossres:synthetic"
"""The PNG text key that marks a synthesized face. Its value is the method."""


def identify_files(
    model: Model, paths: Sequence[Path], errors: list[InputError]
) -> Iterator[tuple[Path, Answer]]:
    """Yield the answer for each probe in turn, and add to `errors` those that have none."""
    for rows, probes in _read(model.header, paths, errors, evidence=True):
        yield from zip([paths[row] for row in rows], model.identify(probes), strict=True)


def synthesize_files(
    model: Model, paths: Sequence[Path], out: Path, errors: list[InputError]
) -> list[tuple[Path, Path]]:
    """Write a marked PNG in `out` for each probe; return each probe with its file.

    A file is named after its probe. Later probes of the same name get ``-2``, ``-3`` and so on.
    """
    model.check_synthesizes()
    names = _output_names(paths)
    inputs = {path.resolve() for path in paths}
    for name in names:
        if (out / name).resolve() in inputs:
            raise ConfigError(f"{out / name} is a probe, so it stays. Choose another --out.")
    claim(out, names)
    marks, written = _marks(model), []
    with output_folder(out) as staging:
        for rows, probes in _read(model.header, paths, errors, evidence=False):
            for row, face in zip(rows, to_bytes(model.synthesize(probes)), strict=True):
                to_pillow(face).save(staging / names[row], pnginfo=marks)
                written.append((paths[row], out / names[row]))
    return written


def _read(
    header: Header, paths: Sequence[Path], errors: list[InputError], evidence: bool
) -> Iterator[tuple[list[int], Bytes]]:
    """Yield the positions and pixels of usable probes, a batch at a time."""
    if header.low[0] != header.low[1]:
        raise ConfigError(f"this model takes {header.low} probes; files need a square size")
    for block in batches(len(paths)):
        probes = {}
        for row, path in enumerate(paths[block], block.start):
            try:
                probes[row] = _probe(header, path, evidence)
            except InputError as error:
                errors.append(error)
        if probes:
            yield list(probes), np.stack(list(probes.values()))


def _probe(header: Header, path: Path, evidence: bool) -> Bytes:
    probe = load_probe(path, header.low[0], header.channels, header.align)
    if evidence:
        _refuse_synthetic(path)
    elif is_flat(probe[None])[0]:
        raise InputError(f"{path}: it is of one colour, so any face would be invented")
    return probe


def _refuse_synthetic(path: Path) -> None:
    with Image.open(path) as image:
        method = image.info.get(SYNTHETIC)
    if method:
        raise InputError(
            f"{path}: it was synthesized by {method!r}, so it is a guess and not evidence; "
            "give the probe that it was made from"
        )


def _output_names(paths: Sequence[Path]) -> list[str]:
    """Return distinct names, also on file systems that ignore case."""
    stems = {path.stem.casefold() for path in paths}
    repeats: dict[str, Iterator[int]] = {}
    names = []
    for path in paths:
        stem, key = path.stem, path.stem.casefold()
        if key in repeats:
            stem += f"-{next(number for number in repeats[key] if f'{key}-{number}' not in stems)}"
        repeats.setdefault(key, count(2))
        names.append(f"{stem}.png")
    return names


def _marks(model: Model) -> PngInfo:
    method, (height, width) = model.engine.method, model.header.low
    marks = PngInfo()
    marks.add_text(SYNTHETIC, method.full_name)
    marks.add_text("Software", "crossres")
    marks.add_text(
        "Description",
        f"A synthetic face: the guess of {method.name} from {width} x {height} pixels. "
        "It is not evidence of what anyone looks like.",
    )
    return marks
