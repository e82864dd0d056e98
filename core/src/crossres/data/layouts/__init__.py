"""Folder layouts of public face sets."""

from crossres import Offers, hookimpl


@hookimpl
def crossres_layouts() -> Offers:
    return {"folders": "crossres.data.layouts.folders:Folders"}
