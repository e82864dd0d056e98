"""The names in a result folder."""

DRAWN = (
    "results.csv",
    "comparisons.csv",
    "selection.csv",
    "groups.csv",
    "references.bib",
    "report.html",
    "tables.md",
    "tables.tex",
    "resolved.toml",
    "accuracy.png",
    "dimensions.png",
    "grid.png",
    "sweep.png",
    "faces.png",
    "strangers.png",
)
"""The files at its top, which a run makes sure it may write before it starts."""
