"""Synthesizing faces for picture files. One bad file stops no other."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from PIL.PngImagePlugin import PngInfo

from crossres.errors import ConfigError, InputError
from crossres.faces.pictures import is_picture, read_picture
from crossres.numerics.batching import batches, in_threads
from crossres.numerics.pixels import Bytes, is_flat, to_bytes, to_pillow
from crossres.recognition.stills import SYNTHETIC
from crossres.storage.outdir import claim, output_folder
from crossres.watchlist.items import files_in
from crossres.watchlist.model import Model

_FILES_AT_ONCE = 32


def synthesize_files(
    model: Model, paths: Sequence[Path], out: Path, errors: list[InputError]
) -> list[tuple[Path, Path]]:
    """Write a marked PNG in `out` for each probe's central face; return each probe with its file.

    A file is named after its probe. Later probes of the same name get ``-2``, ``-3`` and so on.
    """
    model.check_synthesizes()
    paths = list(files_in(paths, is_picture))
    names = _output_names(paths)
    inputs = {path.resolve() for path in paths}
    for name in names:
        if (out / name).resolve() in inputs:
            raise ConfigError(f"{out / name} is a probe, so it stays. Choose another --out.")
    claim(out, names)
    written = []
    with output_folder(out) as staging:

        def write(block: slice) -> tuple[list[int], list[InputError]]:
            by_shape: dict[tuple[int, ...], dict[int, Bytes]] = {}
            failed = []
            for row, path in enumerate(paths[block], block.start):
                try:
                    probe = _probe(model, path)
                    by_shape.setdefault(probe.shape, {})[row] = probe
                except InputError as error:
                    failed.append(error)
            for shape, probes in by_shape.items():
                for row, face in zip(
                    probes, to_bytes(model.synthesize(list(probes.values()))), strict=True
                ):
                    to_pillow(face).save(
                        staging / names[row], pnginfo=_marks(model, shape), compress_level=3
                    )
            return sorted(row for probes in by_shape.values() for row in probes), failed

        for rows, failed in in_threads(write, batches(len(paths), _FILES_AT_ONCE)):
            written += [(paths[row], out / names[row]) for row in rows]
            errors += failed
    return written


def _probe(model: Model, path: Path) -> Bytes:
    if path.is_dir():
        raise InputError(f"{path}: it holds no pictures")
    if not (faces := model.reader.faces(read_picture(path), path, every=False)):
        raise InputError(f"{path}: no face found; if there is one, crop the picture around it")
    probe = faces[0].crop
    if is_flat(probe[None])[0]:
        raise InputError(f"{path}: it is of one colour, so any face would be invented")
    return probe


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


def _marks(model: Model, shape: Sequence[int]) -> PngInfo:
    method, (height, width) = model.recognizer.methods[0], shape[:2]
    marks = PngInfo()
    marks.add_text(SYNTHETIC, method.full_name)
    marks.add_text("Software", "crossres")
    marks.add_text(
        "Description",
        f"A synthetic face: the guess of {method.name} from {width} x {height} pixels. "
        "It is not evidence of what anyone looks like.",
    )
    return marks
