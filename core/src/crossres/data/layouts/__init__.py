"""Folder layouts of public face sets."""

from crossres import Offers, hookimpl


@hookimpl
def crossres_layouts() -> Offers:
    return {
        "ar": "crossres.data.layouts.ar:AR",
        "cas-peal": "crossres.data.layouts.cas_peal:CasPeal",
        "folders": "crossres.data.layouts.folders:Folders",
        "lfw": "crossres.data.layouts.lfw:LFW",
        "multi-pie": "crossres.data.layouts.multi_pie:MultiPie",
        "scface": "crossres.data.layouts.scface:SCface",
        "tinyface": "crossres.data.layouts.tinyface:TinyFace",
        "yale": "crossres.data.layouts.yale:Yale",
        "yale-b": "crossres.data.layouts.yale:ExtendedYaleB",
    }
