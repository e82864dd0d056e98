"""This project's own methods for tiny faces, and the aligner that finds such faces."""

from crossres import Offers, hookimpl

CROSSRES_DECLARES_FILES = True


@hookimpl
def crossres_projectors() -> Offers:
    return {
        "adapted": "crossres_tiny.adapted:Adapted",
        "adapted-net": "crossres_tiny.adapted:AdaptedNet",
        "centred": "crossres_tiny.centred:Centred",
        "centred-net": "crossres_tiny.centred_net:CentredNet",
        "probe-net": "crossres_tiny.probe_net:ProbeNet",
    }


@hookimpl
def crossres_aligners() -> Offers:
    return {"yunet": "crossres_tiny.yunet:YuNet"}
