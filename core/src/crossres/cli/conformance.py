"""The commands for plugin authors."""

from collections.abc import Sequence
from pathlib import Path

import click

from crossres.cli import options
from crossres.cli.settings import parse_settings
from crossres.conformance import HIGH_SIZE, SIZE
from crossres.errors import ContractError
from crossres.methods.registry import METHOD_KINDS


@click.command()
@click.argument("name")
@options.settings
@click.option("--size", default=SIZE, help="Side of the small pictures.")
@click.option("--high-size", default=HIGH_SIZE, help="Side of the large pictures.")
def check(name: str, settings: Sequence[str], size: int, high_size: int) -> None:
    """Run the conformance checks on one method.

    NAME is a synthesizer, projector or matcher.
    """
    from crossres.conformance.checks import Findings, run_checks

    findings = Findings()
    for found in run_checks({"name": name, **parse_settings(settings)}, size, high_size):
        click.echo(found)
        findings.append(found)
    if findings.failed:
        raise ContractError(f"{name} failed these checks: {', '.join(findings.failed)}")
    click.echo(f"{name} conforms.")


@click.command()
@click.argument("name")
@click.option("--kind", type=click.Choice(METHOD_KINDS), default="synthesizer", help="What it is.")
def new_plugin(name: str, kind: str) -> None:
    """Write a working plugin package in ./NAME.

    NAME is also the method's name, such as my-method.
    """
    from crossres.conformance.scaffold import write_plugin

    source = write_plugin(name, kind, Path())
    click.echo(f"Wrote {name}; its method is in {source}. Next:\n")
    click.echo(f'    pip install -e "./{name}[test]"\n    crossres check {name}\n    pytest {name}')
