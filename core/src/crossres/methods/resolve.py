"""Building a method from its name and parameters, and readying it for work."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from crossres.errors import ConfigError, CrossresError, Unavailable, explain
from crossres.methods.checked import CheckedMatcher, CheckedProjector, CheckedSynthesizer
from crossres.methods.finders import CheckedAligner, CheckedDetector, CheckedTracker
from crossres.methods.front import FRONT_KEYS, Front
from crossres.methods.method import Method
from crossres.methods.registry import ON_THE_SPOT, Kind, Offer, discover
from crossres.methods.structure import leaves, parameters_of, structure, values_of
from crossres.params import BUILT_ON

Choice: TypeAlias = object
"""A method's name; an instance or a class; or a table with one of those as ``name``."""

_WRAPPERS: dict[Kind, type[Method]] = {
    cls.kind: cls
    for cls in (
        *(CheckedSynthesizer, CheckedProjector, CheckedMatcher),
        *(CheckedAligner, CheckedDetector, CheckedTracker),
    )
}


def as_table(choice: Choice) -> dict[str, Any]:
    """Return a choice as a new table."""
    return dict(choice) if isinstance(choice, Mapping) else {"name": choice}


def choose(name: object, *kinds: Kind, where: str = "") -> Offer:
    """Return the offer that a table's ``name`` chooses."""
    if name is None or isinstance(name, int | float | list | Mapping):
        raise ConfigError(f'{where or kinds[0]} needs the key name, as in name = "..."')
    try:
        return discover().find(name, *kinds) if isinstance(name, str) else _offer_of(name, kinds)
    except ConfigError as error:
        raise ConfigError(f"{where}: {error}" if where else str(error)) from error


def resolve(choice: Choice, *kinds: Kind, where: str = "", base: Path = Path()) -> Any:
    """Build what `choice` chooses among `kinds`.

    Returns a `Method`, or the plugin's own object for a layout. `where` and `base` are as in
    `structure`.
    """
    if isinstance(choice, Method):
        return choice
    table = as_table(choice)
    name = table.pop("name", None)
    offer = choose(name, *kinds, where=where)
    cls, where = offer.load(), where or offer.name
    front = {key: table.pop(key, None) for key in FRONT_KEYS if key not in parameters_of(cls)}
    given = isinstance(name, cls)
    own = (
        {key: value for key, value in values_of(name).items() if key not in table} if given else {}
    )
    inner = {
        key: _inner(table.get(key, {}), own.get(key, field.default), kind, f"{where}.{key}", base)
        for key, field in parameters_of(cls).items()
        if (kind := field.metadata.get(BUILT_ON))
    }
    unchanged = given and not table and not any(inner.values())
    instance: Any = name if unchanged else structure(cls, table, where, base, own | inner)
    if offer.kind not in _WRAPPERS:
        return instance
    wrapper = _WRAPPERS[offer.kind]
    for step in wrapper.required:
        if not callable(getattr(instance, step, None)):
            raise ConfigError(f"{offer.kind} {offer.full_name!r} has no {step}()")
    return wrapper(offer.plugin, offer.name, instance, front=_front(offer, front, where, base))


def prepare(method: Method) -> list[Path]:
    """Make sure that a method has what it needs, and return the outside files it depends on."""
    return declared_files(method)[0]


def declared_files(method: Method) -> tuple[list[Path], bool]:
    """Do the work of `prepare`, and also tell whether the method listed its files itself."""
    files = [value for value in values_of(method.instance).values() if isinstance(value, Path)]
    for file in files:
        if not file.exists():
            raise Unavailable(f"{method.name} needs {file}, which does not exist")
    for inner in method.inner:
        files += prepare(inner)
    prepares = "prepare" in method.can.calls
    try:
        own = method.instance.prepare() if prepares else None
        return [*files, *map(Path, leaves(list(own or ())))], own is not None
    except CrossresError:
        raise
    except Exception as error:
        raise Unavailable(f"{method.full_name} cannot start: {explain(error)}") from error


def _offer_of(given: object, kinds: tuple[Kind, ...]) -> Offer:
    """Return the offer of an instance or a class: its plugin's if it has one, or else a new one."""
    cls = given if isinstance(given, type) else type(given)
    for offer in discover().offers:
        if offer.kind in kinds and offer.target in (cls, f"{cls.__module__}:{cls.__qualname__}"):
            return offer
    steps = {
        kind: _WRAPPERS[kind].required if kind in _WRAPPERS else ("entries",) for kind in kinds
    }
    for kind, required in steps.items():
        if all(hasattr(given, step) for step in required):
            return Offer(kind, ON_THE_SPOT, cls.__name__, cls)
    needs = "; ".join(f"a {kind} needs {' and '.join(steps[kind])}" for kind in kinds)
    raise ConfigError(f"{cls.__name__} lacks a method: {needs}")


def _front(offer: Offer, keys: Mapping[str, Any], where: str, base: Path) -> Front | None:
    """Build the synthesizer that a table puts in front of its method, if any."""
    choice, side = map(keys.get, FRONT_KEYS)
    if choice is None and side is None:
        return None
    if offer.kind not in ("synthesizer", "projector"):
        raise ConfigError(f"{where}: only a synthesizer or a projector can be enlarged_by another")
    if choice is None:
        raise ConfigError(f"{where}.enlarged_to needs enlarged_by, which names a synthesizer")
    if side is not None and not (type(side) is int and side >= 2):
        raise ConfigError(f"{where}.enlarged_to is {side!r}; it must be a side of at least 2")
    return Front(resolve(choice, "synthesizer", where=f"{where}.enlarged_by", base=base), side)


def _inner(choice: Choice, default: Choice, kind: Kind, where: str, base: Path) -> Method | None:
    """Build a method that another is built on. A table without a name changes the default one."""
    if isinstance(choice, Mapping) and "name" not in choice:
        choice = as_table(default) | dict(choice) if choice else default
    if choice is None and default is None:
        return None
    method: Method = resolve(choice, kind, where=where, base=base)
    if kind == "matcher" and not (method.any_size and "embed" in method.can.calls):
        why = "gives no embeddings" if method.any_size else "is fitted for one size"
        raise ConfigError(f"{where} is {method.name!r}, which {why}; try 'sface'")
    if kind == "projector" and method.has_fit:
        raise ConfigError(f"{where} is {method.name!r}, which has a fit; try 'probe-net'")
    return method
