"""Self-contained HTML pages, in one style."""

import base64
import hashlib
from typing import Any

_KINDS = {b"\x89PNG": "image/png", b"RIFF": "image/webp", b"<?xm": "image/svg+xml"}


def template(package: str, name: str) -> Any:
    """Return one of a package's HTML templates. Everything that it is given is escaped.

    Its filter ``address`` embeds a file, and ``allowed`` names a script for a security policy.
    """
    import jinja2

    loaders = [jinja2.PackageLoader(source, "") for source in (package, "crossres.storage")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"address": _address, "allowed": _allowed}
    return environment.get_template(name)


def _address(content: bytes, kind: str = "") -> str:
    """Return an address that holds a file. Without a media type, it is one of our pictures."""
    kind = kind or _KINDS.get(content[:4], "image/jpeg")
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _allowed(script: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}"
