"""Measure the tables of docs/performance.md, and write them into that page.

    python benchmarks/performance.py DATA [TABLE...] [--dlib PYTHON] [--deepface PYTHON]

Each table stands between two comments that hold its name. Nothing else should be running.
"""

import argparse
import os
import re
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_info

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def main() -> None:
    # The peers bring copies of OpenBLAS that fall back to slow kernels on a processor that they do
    # not know. Before they load, tell them the kernels that NumPy's copy chose.
    import_module("numpy")
    for library in threadpool_info():
        if library["internal_api"] == "openblas":
            os.environ.setdefault("OPENBLAS_CORETYPE", library["architecture"])
    import commands
    import kernels
    from large_gallery import large_gallery

    tables: dict[str, Callable[[Path], str]] = {
        "identify": lambda scratch: commands.identify(options.data, scratch),
        "pairs": lambda scratch: commands.pairs(options.data, scratch, options.deepface),
        "kernels": lambda scratch: kernels.kernels(options.data, scratch, options.dlib),
        "synthesis": lambda scratch: kernels.synthesis(options.data),
        "demo": commands.demo,
        "growth": lambda scratch: commands.growth(options.data, scratch),
        "large-gallery": large_gallery,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of test data")
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(tables)}; by default, all")
    for peer in ("dlib", "deepface"):
        parser.add_argument(f"--{peer}", default=sys.executable, help=f"a Python that has {peer}")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(tables):
        parser.error(f"there is no table named {min(unknown)}")
    for name in options.tables or tables:
        with TemporaryDirectory() as scratch:
            text = tables[name](Path(scratch))
        before, _, after = re.split(f"(?m)^<!-- /?{name} -->$", PAGE.read_text("utf-8"))
        PAGE.write_text(f"{before}<!-- {name} -->\n\n{text}\n\n<!-- /{name} -->{after}", "utf-8")


if __name__ == "__main__":
    main()
