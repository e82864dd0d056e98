"""What someone else needs to repeat a run, and what a paper about it has to cite."""

import platform
from collections.abc import Sequence
from importlib import metadata

from crossres.faces.citations import citation_of
from crossres.faces.faces import Faces
from crossres.methods.checked import Method
from crossres.methods.fingerprint import Fingerprints
from crossres.methods.registry import ON_THE_SPOT
from crossres.recognition.pipeline.pictures import Pictures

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
