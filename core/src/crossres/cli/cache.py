"""The command that shows and clears the cache."""

import click


@click.command()
@click.option("--clear", is_flag=True, help="Remove the cached work.")
def cache(clear: bool) -> None:
    """Show the cache's place and size. It holds faces and templates."""
    from crossres.storage.cache import Cache, size_limit

    store = Cache()
    files = list(store.files())
    size = f"{len(files)} entries, {sum(file.stat().st_size for file in files) / 1e6:,.1f} MB"
    if clear:
        for file in files:
            file.unlink(missing_ok=True)
    store.close()
    limit = f"the limit is {size_limit() / 1e9:g} GB"
    click.echo(f"{store.folder}: {'removed ' if clear else ''}{size}; {limit}")
