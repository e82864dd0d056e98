"""The ``stored`` part of a result folder, from which every report can be drawn again.

Folders written by a release must open in every later one. To change a record in
`crossres.study.results.model`, raise `FORMAT` and migrate the older form in `read_run`.
"""

import json
import re
import shutil
import zipfile
from pathlib import Path
from typing import TypeVar

import attrs
import numpy as np

from crossres.errors import InputError
from crossres.study.results.model import Run

R = TypeVar("R", bound=Run)

FORMAT = 2
STORED = "stored"
RECORD = f"{STORED}/run.json"


def write_run(results: Run, folder: Path) -> None:
    """Write `results` below `folder`."""
    stored = folder / STORED
    stored.mkdir()
    for name in {cell.outcome for cell in results.cells} - {""}:
        shutil.copyfile(results.files[name], stored / f"{name}.npz")
    for name, sheet in results.sheets.items():
        np.savez_compressed(stored / f"{name}.npz", pictures=sheet.pictures)
    record = attrs.asdict(
        results, filter=lambda field, _: field.name not in ("pictures", "files", "keeper")
    )
    text = json.dumps({"format": FORMAT, **record}, default=str)
    (folder / RECORD).write_text(text, encoding="utf-8")


def read_run(cls: type[R], folder: str | Path) -> R:
    """Read a result folder, as a `Run` or a subclass."""
    path, stored = Path(folder, RECORD), Path(folder, STORED)
    if not path.is_file():
        raise InputError(f"{folder} is not a result folder: it has no {RECORD}")
    import cattrs

    converter = cattrs.Converter()
    converter.register_structure_hook_func(lambda kind: kind is object, lambda value, _: value)
    converter.register_structure_hook_func(
        lambda kind: getattr(kind, "__origin__", None) is np.ndarray, lambda value, _: value
    )
    try:
        record = json.loads(path.read_bytes())
        if record["format"] > FORMAT:
            raise InputError(
                f"{path} has format {record['format']}, and this crossres reads up to {FORMAT}; "
                "upgrade crossres"
            )
        names = [*record["sheets"], *(cell["outcome"] for cell in record["cells"])]
        if not all(re.fullmatch(r"\w*", name) for name in names):
            raise ValueError("it names a file outside the folder")
        for name, sheet in record["sheets"].items():
            with np.load(stored / f"{name}.npz") as archive:
                sheet["pictures"] = archive["pictures"]
        if record["format"] == 1:
            for method in record["methods"]:
                method["ceiling"] = method["kind"] == "hr"
        files = {name: stored / f"{name}.npz" for name in names}
        return converter.structure({**record, "files": files}, cls)
    except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile, ExceptionGroup) as error:
        raise InputError(f"the results in {stored} are damaged: {error}") from error
