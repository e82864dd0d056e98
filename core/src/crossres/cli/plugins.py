"""The command that lists what is installed."""

import inspect
import json
import textwrap
from collections import defaultdict
from typing import Any

import attrs
import click

from crossres.errors import ConfigError
from crossres.methods.registry import KINDS, Offer, discover
from crossres.methods.structure import describe, parameters_of, unstructure
from crossres.params import BUILT_ON


@click.command()
@click.argument("name", required=False)
def plugins(name: str | None) -> None:
    """List the installed methods, or show one's parameters."""
    from crossres.recognition.listed import BUILT_IN

    registry = discover()
    if name is None:
        _list(list(BUILT_IN))
    elif name in BUILT_IN:
        click.echo(f"{name}: a built-in row, listed among the synthesizers\n\n{BUILT_IN[name]}")
    elif offers := registry.named(name):
        for offer in offers:
            _show(offer)
    else:
        raise ConfigError(registry.missing(name, KINDS, BUILT_IN))


def _list(built_in: list[str]) -> None:
    """List names alone, which imports no method."""
    registry = discover()
    for kind in KINDS:
        names: dict[str, list[str]] = defaultdict(list)
        for offer in registry.offers:
            if offer.kind == kind and offer.is_listed:
                names[offer.plugin].append(offer.name)
        if kind == "synthesizer":
            names["(built in)"] = built_in
        click.secho(f"{kind.capitalize()}s", bold=True)
        for plugin, offered in names.items():
            start = f"  {plugin:<11} "
            click.echo(
                textwrap.fill(
                    ", ".join(offered),
                    80,
                    break_on_hyphens=False,
                    initial_indent=start,
                    subsequent_indent=" " * len(start),
                )
            )
    if registry.broken:
        click.secho("Broken plugins", bold=True)
    for plugin, reason in registry.broken.items():
        click.echo(f"  {plugin:<11} {reason}")
    click.echo("\nFor a method's description and parameters: crossres plugins NAME")


def _show(offer: Offer) -> None:
    cls = offer.load()
    click.secho(f"{offer.name}: {offer.kind} of plugin {offer.plugin!r}", bold=True)
    click.echo(f"\n{inspect.getdoc(cls) or ''}\n")
    fields = parameters_of(cls)
    click.secho("Parameters and defaults" if fields else "It has no parameters.", bold=bool(fields))
    for key, field in fields.items():
        default: Any = field.default
        if hasattr(default, "factory") and not default.takes_self:
            default = default.factory()
        if default is attrs.NOTHING or default is None:
            text = f"{key} ({'unset' if default is None else 'required'})"
        else:
            text = f"{key} = {json.dumps(unstructure(default), default=str)}"
        kind = (
            f"the name or table of the {field.metadata[BUILT_ON]}"
            if BUILT_ON in field.metadata
            else describe(field.type)
        )
        click.echo(f"  {text:<30} # {kind}")
    for key, values in getattr(cls, "default_grid", {}).items():
        click.echo(f"  Unless set, {key} is searched over {json.dumps(list(values))}")
