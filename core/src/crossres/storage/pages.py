"""Self-contained HTML pages, in one style."""

from typing import Any


def template(package: str, name: str) -> Any:
    """Return one of a package's HTML templates. Everything that it is given is escaped."""
    import jinja2

    loaders = [jinja2.PackageLoader(source, "") for source in (package, "crossres.storage")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(name)
