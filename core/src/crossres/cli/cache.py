"""The command that shows and clears the cache."""

from typing import Annotated

import typer

from crossres.storage.cache import Cache


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Remove the cached work.")] = False,
) -> None:
    """Show the cache's place and size. It holds faces and templates."""
    store = Cache()
    files = list(store.files())
    size = f"{len(files)} entries, {sum(file.stat().st_size for file in files) / 1e6:,.1f} MB"
    if clear:
        for file in files:
            file.unlink(missing_ok=True)
    typer.echo(f"{store.folder}: {'removed ' if clear else ''}{size}")
