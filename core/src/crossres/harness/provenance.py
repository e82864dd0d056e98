"""What someone else needs to repeat a run, besides its experiment."""

import platform
from collections.abc import Sequence
from importlib import metadata

from crossres.harness.pictures import Pictures
from crossres.methods.checked import Method
from crossres.methods.fingerprint import NUMERIC_LIBRARIES, Fingerprints


def provenance(
    pictures: Pictures, methods: Sequence[Method], prints: Fingerprints
) -> dict[str, str]:
    """Return the seed, the data's digest, versions, and a digest of each plugin's code."""
    code = {
        f"code of {method.full_name}": prints.code(method)[:12]
        for method in sorted(methods, key=lambda method: method.full_name)
    }
    return {
        "seed": str(pictures.seed),
        "data digest": pictures.content(),
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        **{name: metadata.version(name) for name in ("crossres", *NUMERIC_LIBRARIES)},
        "code of the core": prints.package("crossres")[:12],
        **code,
    }
