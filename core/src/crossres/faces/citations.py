"""The BibTeX entries of the public face sets."""

import re
from pathlib import Path

from crossres.faces.spec import DataSpec


def citation_of(spec: DataSpec) -> str:
    """Return the entries of the sets that a source's layout, name or list of pairs names."""
    layout = spec.layout.get("name") if isinstance(spec.layout, dict) else spec.layout
    names = f"{layout} {Path(spec.source).name} {spec.pairs.name if spec.pairs else ''}"
    words = set(re.findall(r"[a-z]+", names.casefold()))
    entries = Path(__file__).with_name("sets.bib").read_text(encoding="utf-8").split("\n\n")
    # Each entry's key is an author, a year and the name of the set.
    return "\n".join(entry for entry in entries if re.findall(r"\d{4}([a-z]+),", entry)[0] in words)
