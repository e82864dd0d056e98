"""What someone else needs to repeat a run, and what a paper about it has to cite."""

import platform
from collections.abc import Iterator, Sequence
from importlib import metadata

from crossres.faces.citations import citation_of
from crossres.faces.faces import Faces
from crossres.methods.fingerprint import Fingerprints
from crossres.methods.method import Method
from crossres.methods.registry import ON_THE_SPOT
from crossres.methods.resolve import prepare
from crossres.methods.structure import values_of
from crossres.networks.torch_module import module_digest
from crossres.recognition.contender import Listed
from crossres.recognition.pipeline.pictures import Pictures
from crossres.storage.digest import file_digest
from crossres.study.results.model import WEIGHTS

_LIBRARIES = ("crossres", "numpy", "scipy", "scikit-learn", "pillow", "onnxruntime")
_IF_USED = ("torch", "dlib", "dlib-bin")


def provenance(
    pictures: Pictures, methods: Sequence[Method], prints: Fingerprints
) -> dict[str, str]:
    """Return the seed, the data's digest, versions, and a digest of each plugin's code."""
    codes = {m.full_name: prints.code(m) for m in methods if m.plugin != ON_THE_SPOT}
    used = {name: version for code in codes.values() for name, version in code.libraries.items()}
    return {
        "seed": str(pictures.seed),
        "data digest": pictures.content(),
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        **{name: metadata.version(name) for name in _LIBRARIES},
        **{name: used[name] for name in _IF_USED if name in used},
        "code of the core": prints.core()[:12],
        **{f"code of {name}": codes[name].digest[:12] for name in sorted(codes)},
    }


def weights(rows: Sequence[Listed]) -> dict[str, str]:
    """Return the SHA-256 of each file of weights and each PyTorch module that some rows use."""
    found = {}
    for row in rows:
        for method in row.settings[0].methods:
            for name, sha256 in _weights_of(method):
                found[f"{WEIGHTS} {row.label}: {name}"] = sha256
    return found


def _weights_of(method: Method) -> Iterator[tuple[str, str]]:
    for file in dict.fromkeys(prepare(method)):
        if file.is_file():
            yield file.name, file_digest(file)
    for key, value in values_of(method.instance).items():
        if hasattr(value, "state_dict"):
            yield f"{key} {type(value).__name__}", module_digest(value)
    for inner in method.inner:
        yield from _weights_of(inner)


def references(methods: Sequence[Method], faces: Faces) -> list[str]:
    """Return the BibTeX entries of the methods, of those inside them, and of the data."""
    every = [part for method in methods for part in (method, *method.inner)]
    every += [faces.spec.make_aligner()] if faces.spec.aligns and faces.spec.source != "orl" else []
    entries = [
        *(method.can.citation for method in every),
        citation_of(faces.spec),
    ]
    return list(
        dict.fromkeys(f"@{one.strip()}" for text in entries for one in f"\n{text}".split("\n@")[1:])
    )
