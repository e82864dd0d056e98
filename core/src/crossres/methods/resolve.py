"""Building a method from its name and parameters, and readying it for work."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from crossres.errors import ConfigError, CrossresError, Unavailable, explain
from crossres.methods.checked import CheckedMatcher, CheckedProjector, CheckedSynthesizer, Method
from crossres.methods.registry import Kind, Offer, discover
from crossres.methods.structure import parameters_of, structure
from crossres.params import MATCHER_DEFAULT

_WRAPPERS: dict[Kind, type[Method]] = {
    cls.kind: cls for cls in (CheckedSynthesizer, CheckedProjector, CheckedMatcher)
}


def choose(name: object, *kinds: Kind, where: str = "") -> Offer:
    """Return the offer that a table's ``name`` chooses."""
    if not isinstance(name, str):
        raise ConfigError(f'{where or kinds[0]} needs the key name, as in name = "..."')
    try:
        return discover().find(name, *kinds)
    except ConfigError as error:
        raise ConfigError(f"{where}: {error}" if where else str(error)) from error


def resolve(
    choice: str | Mapping[str, Any], *kinds: Kind, where: str = "", base: Path = Path()
) -> Any:
    """Build what a name, or a table of ``name`` and parameters, chooses among `kinds`.

    Returns a `Method` for a synthesizer, projector or matcher, and the plugin's own object for a
    layout or an aligner. `where` and `base` are as in `structure`.
    """
    table = dict(choice) if isinstance(choice, Mapping) else {"name": choice}
    offer = choose(table.pop("name", None), *kinds, where=where)
    cls = offer.load()
    where = where or offer.name
    matchers = {
        key: _embedder(table.get(key, field.metadata[MATCHER_DEFAULT]), f"{where}.{key}", base)
        for key, field in parameters_of(cls).items()
        if MATCHER_DEFAULT in field.metadata
    }
    instance: Any = structure(cls, table, where, base, matchers)
    if offer.kind not in _WRAPPERS:
        return instance
    wrapper = _WRAPPERS[offer.kind]
    for step in wrapper.required:
        if not callable(getattr(instance, step, None)):
            raise ConfigError(f"{offer.kind} {offer.full_name!r} has no {step}()")
    return wrapper(offer.plugin, offer.name, instance)


def prepare(method: Method) -> list[Path]:
    """Make sure that a method has what it needs, and return the outside files it depends on."""
    files = [value for value in method.values if isinstance(value, Path)]
    for file in files:
        if not file.exists():
            raise Unavailable(f"{method.name} needs {file}, which does not exist")
    if method.inner_matcher:
        files += prepare(method.inner_matcher)
    try:
        if hasattr(method.instance, "prepare"):
            files += method.instance.prepare() or ()
    except CrossresError:
        raise
    except Exception as error:
        raise Unavailable(f"{method.full_name} cannot start: {explain(error)}") from error
    return files


def _embedder(choice: Any, where: str, base: Path) -> CheckedMatcher:
    matcher: CheckedMatcher = resolve(choice, "matcher", where=where, base=base)
    if not hasattr(matcher.instance, "embed"):
        raise ConfigError(f"{where} is {matcher.name!r}, which gives no embeddings; try 'dlib'")
    return matcher
