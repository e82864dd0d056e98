"""The ``stored`` part of a result folder, from which every report can be drawn again.

Folders written by a release must open in every later one. To change a record in
`crossres.results.model`, raise `FORMAT` and migrate the older form in `load_results`.
"""

import json
import re
import shutil
import zipfile
from pathlib import Path

import attrs
import cattrs
import numpy as np

from crossres.errors import InputError
from crossres.results.model import Results

FORMAT = 1
STORED = "stored"
RECORD = f"{STORED}/run.json"


def save_results(results: Results, folder: Path) -> None:
    """Write `results` below `folder`."""
    stored = folder / STORED
    stored.mkdir()
    for name in {cell.outcome for cell in results.cells} - {""}:
        shutil.copyfile(results.folder / f"{name}.npz", stored / f"{name}.npz")
    for name, sheet in results.sheets.items():
        np.savez_compressed(stored / f"{name}.npz", pictures=sheet.pictures)
    record = attrs.asdict(results, filter=lambda field, _: field.name not in ("pictures", "folder"))
    text = json.dumps({"format": FORMAT, **record}, default=str)
    (folder / RECORD).write_text(text, encoding="utf-8")


def load_results(folder: str | Path) -> Results:
    """Read a result folder."""
    path, stored = Path(folder, RECORD), Path(folder, STORED)
    if not path.is_file():
        raise InputError(f"{folder} is not a result folder: it has no {RECORD}")
    converter = cattrs.Converter()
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
        return converter.structure({**record, "folder": stored}, Results)
    except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile, ExceptionGroup) as error:
        raise InputError(f"the results in {stored} are damaged: {error}") from error
