"""This project's own methods for tiny faces, and those that find and follow such faces."""

from crossres import Offers, hookimpl

CROSSRES_DECLARES_FILES = True


@hookimpl
def crossres_projectors() -> Offers:
    return {
        "adapted": "crossres_tiny.adapted:Adapted",
        "adapted-net": "crossres_tiny.adapted:AdaptedNet",
        "centred": "crossres_tiny.centred:Centred",
        "centred-net": "crossres_tiny.centred_net:CentredNet",
        "first-probe-net": "crossres_tiny.probe_net:FirstProbeNet",
        "probe-net": "crossres_tiny.probe_net:ProbeNet",
    }


@hookimpl
def crossres_aligners() -> Offers:
    return {"yunet": "crossres_tiny.yunet:YuNet"}


@hookimpl
def crossres_detectors() -> Offers:
    return {"yunet-video": "crossres_tiny.yunet_video:YuNetVideo"}


@hookimpl
def crossres_trackers() -> Offers:
    return {"path-and-colour": "crossres_tiny.tracker:PathAndColour"}
