"""SDSR and its successors."""

from crossres import Offers, hookimpl

CROSSRES_DECLARES_FILES = True


@hookimpl
def crossres_synthesizers() -> Offers:
    return {
        "sdsr": "crossres_sdsr.sdsr:SDSR",
        "sdsr-plus": "crossres_sdsr.plus:SDSRPlus",
    }


@hookimpl
def crossres_projectors() -> Offers:
    return {
        "adapted": "crossres_sdsr.adapted:Adapted",
        "adapted-net": "crossres_sdsr.adapted:AdaptedNet",
    }
