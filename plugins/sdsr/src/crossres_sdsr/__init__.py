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
        "sdsr-features": "crossres_sdsr.features:SDSRFeatures",
        "_adapted-format-1": "crossres_sdsr.format_1:FirstAdapted",
    }
