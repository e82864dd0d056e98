"""Discovery of plugins through entry points, each in isolation."""

import pkgutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Literal, TypeAlias, get_args

import attrs
import entrypoints
import pluggy

from crossres.errors import ConfigError, explain, suggest
from crossres.hookspecs import Hooks

Kind: TypeAlias = Literal[
    "synthesizer", "projector", "matcher", "layout", "aligner", "detector", "tracker"
]
KINDS: tuple[Kind, ...] = get_args(Kind)
METHOD_KINDS: tuple[Kind, ...] = ("synthesizer", "projector", "matcher")

ON_THE_SPOT = "python"
"""Stands for the plugin of a class that was handed over in Python, and that no plugin offers."""


@attrs.frozen
class Offer:
    """One name that a plugin offers."""

    kind: Kind
    plugin: str
    name: str
    target: type | str

    @property
    def full_name(self) -> str:
        """The name that stays unambiguous whatever else is installed."""
        return f"{self.plugin}:{self.name}"

    @property
    def is_listed(self) -> bool:
        """Whether users are told of it. A name that starts with ``_`` only serves saved models."""
        return not self.name.startswith("_")

    def load(self) -> type:
        """Import the class."""
        if self.plugin == ON_THE_SPOT and isinstance(self.target, type):
            return self.target
        try:
            cls = pkgutil.resolve_name(self.target) if isinstance(self.target, str) else self.target
            if isinstance(cls, type) and attrs.has(cls):
                attrs.resolve_types(cls)
                return cls
        except (Exception, SystemExit) as error:
            raise ConfigError(
                f"plugin {self.plugin!r} cannot load {self.name!r}: {explain(error)}"
            ) from error
        raise ConfigError(
            f"plugin {self.plugin!r}: {self.name!r} must be a class marked @attrs.frozen"
        )


@attrs.frozen
class Registry:
    """What the installed plugins offer, and why the broken ones offer nothing."""

    offers: tuple[Offer, ...]
    broken: Mapping[str, str]

    def named(self, name: str) -> list[Offer]:
        """Return every offer called `name` or ``plugin:name``."""
        return [offer for offer in self.offers if name in (offer.name, offer.full_name)]

    def find(self, name: str, *kinds: Kind) -> Offer:
        """Return the one offer called `name` among `kinds`."""
        found = [offer for offer in self.named(name) if offer.kind in kinds]
        if len(found) == 1:
            return found[0]
        if found:
            choices = " or ".join(repr(offer.full_name) for offer in found)
            raise ConfigError(f"several plugins offer {name!r}; write {choices}")
        if others := self.named(name):
            raise ConfigError(f"{name!r} is a {others[0].kind}, not a {' or '.join(kinds)}")
        raise ConfigError(self.missing(name, kinds))

    def missing(self, name: str, kinds: Sequence[Kind], also: Iterable[str] = ()) -> str:
        """Say that `name` is unknown, with the nearest name and any broken plugin."""
        known = [
            o.full_name if ":" in name else o.name
            for o in self.offers
            if o.kind in kinds and o.is_listed
        ]
        broken = "".join(f" Plugin {key!r} is broken: {why}." for key, why in self.broken.items())
        what = " or ".join(kinds) if len(kinds) < 3 else "method"
        return f"there is no {what} {name!r}. {suggest(name, [*known, *also])}{broken}"


@cache
def discover() -> Registry:
    """Load every installed plugin. One that fails is recorded, and the others work."""
    offers: list[Offer] = []
    broken: dict[str, str] = {}
    for point in entrypoints.get_group_all("crossres"):
        try:
            offers += list(offers_of(point.name, point.load()))
        except (Exception, SystemExit) as error:
            broken[point.name] = explain(error)
    return Registry(tuple(sorted(offers, key=lambda offer: (offer.name, offer.plugin))), broken)


def offers_of(name: str, plugin: object) -> Iterator[Offer]:
    """Call one plugin's hooks, through a manager of its own so that it can displace no other."""
    manager = pluggy.PluginManager("crossres")
    manager.add_hookspecs(Hooks)
    manager.register(plugin, name)
    manager.check_pending()
    if not manager.get_hookcallers(plugin):
        raise ConfigError("it has no hook marked @crossres.hookimpl")
    for kind in KINDS:
        for offered in getattr(manager.hook, f"crossres_{kind}s")():
            if not isinstance(offered, Mapping) or not all(isinstance(k, str) for k in offered):
                raise ConfigError(f"crossres_{kind}s must return a mapping of names to classes")
            yield from (Offer(kind, name, key, target) for key, target in offered.items())
