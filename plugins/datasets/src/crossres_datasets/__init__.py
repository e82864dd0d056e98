"""Folder layouts: the plain ones, and those of public face sets."""

from crossres import Offers, hookimpl


@hookimpl
def crossres_layouts() -> Offers:
    return {
        "any-names": "crossres_datasets.folders:AnyNames",
        "ar": "crossres_datasets.ar:AR",
        "cas-peal": "crossres_datasets.cas_peal:CasPeal",
        "chokepoint": "crossres_datasets.chokepoint:ChokePoint",
        "droneface": "crossres_datasets.droneface:DroneFace",
        "folders": "crossres_datasets.folders:Folders",
        "lfw": "crossres_datasets.lfw:LFW",
        "multi-pie": "crossres_datasets.multi_pie:MultiPie",
        "names": "crossres_datasets.flat:Names",
        "numbered": "crossres_datasets.flat:Numbered",
        "scface": "crossres_datasets.scface:SCface",
        "survface": "crossres_datasets.survface:SurvFace",
        "tinyface": "crossres_datasets.tinyface:TinyFace",
        "yale": "crossres_datasets.yale:Yale",
        "yale-b": "crossres_datasets.yale:ExtendedYaleB",
    }
