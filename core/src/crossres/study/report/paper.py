"""LaTeX tables of the rows and columns that a paper needs."""

from collections.abc import Mapping, Sequence

import attrs

from crossres.errors import ConfigError, suggest
from crossres.study.report import markup, tables
from crossres.study.report.across import across_matchers
from crossres.study.report.analysis import Analysis, Column
from crossres.study.results.model import Run

_KEYS = {"metric", "row", "matcher", "condition", "size"}


def paper_tables(
    results: Run,
    chosen: Mapping[str, Sequence[object]],
    titles: Mapping[str, str],
    *,
    together: bool = False,
) -> str:
    """Return a table for each metric and matcher. The best of the chosen rows is in bold.

    Parameters
    ----------
    chosen
        The wanted values of ``metric``, ``row``, ``matcher``, ``condition`` and ``size``, in order.
    titles
        The name to print for each label.
    together
        Whether the rows of all matchers share one table, which their paired tests follow.
    """
    if together:
        if "matcher" in chosen:
            raise ConfigError("rows that share a table name their matcher, as in 'sdsr with sface'")
        results = across_matchers(results)
    for key in chosen.keys() - _KEYS:
        raise ConfigError(f"{key} cannot be chosen. {suggest(key, _KEYS)}")
    whole, methods = Analysis(results), {method.label: method for method in results.methods}

    def pick(key: str, known: Sequence[str], default: Sequence[str] = ()) -> list[str]:
        wanted = chosen.get(key, ())
        given = [
            part.strip()
            for text in map(str, [wanted] if isinstance(wanted, str | int) else wanted)
            for part in ([text] if text in known else text.split(","))
        ]
        for value in [*given, *(titles if key == "row" else ())]:
            if value not in known:
                raise ConfigError(f"the results have no {key} {value!r}. {suggest(value, known)}")
        return list(dict.fromkeys(given or default or known))

    rows = [
        attrs.evolve(methods[r], title=titles.get(r, methods[r].title))
        for r in pick("row", list(methods))
    ]
    analysis = Analysis(attrs.evolve(results, methods=rows))
    conditions = pick("condition", results.conditions)
    sizes = pick("size", list(map(str, whole.sizes)))
    analysis.columns = [Column(condition, int(size)) for condition in conditions for size in sizes]
    found, metrics = [], pick("metric", whole.metrics, [whole.headline])
    if together:
        return markup.latex(tables.together(analysis, metrics))
    for metric in metrics:
        unmatched = metric in tables.QUALITY
        found += tables.each(
            analysis, [metric], [""] if unmatched else pick("matcher", whole.matchers)
        )
    return markup.latex(found)
