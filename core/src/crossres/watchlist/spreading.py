"""Searching files on a Dask cluster. They travel to its workers, and the gallery stays here."""

import pickle
import secrets
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Self

import attrs
import numpy as np

from crossres.errors import InputError
from crossres.faces.pictures import content_of
from crossres.faces.survey import Progress
from crossres.methods.fingerprint import Fingerprints
from crossres.methods.method import Method
from crossres.recognition.footage.footage import Footage
from crossres.recognition.probes import File, Probe
from crossres.recognition.scoring import Arrays
from crossres.recognition.stills import Stills
from crossres.recognition.work.cluster import Cluster
from crossres.recognition.work.scheduler import Scheduler
from crossres.recognition.work.units import Failure, Units
from crossres.storage.cache import Cache
from crossres.watchlist.items import Item

_STILLS_A_PARCEL = 16


@attrs.frozen
class Parcel:
    """Some items, with what searches them, and the problems of those that could not be sent."""

    items: Sequence[Item]
    stills: Stills
    footage: Footage | None
    problems: Sequence[Probe] = ()

    def content(self) -> str:
        """Name it. No result is kept, so the name need not say what it holds."""
        return secrets.token_hex(16)

    def in_memory(self) -> Self:
        """Return it with the content of its files. They are read once a worker is free."""
        items, problems = [], []
        for item in self.items:
            files = []
            for path, _ in item.files:
                try:
                    files.append(File(path, bytes(content_of(str(path)))))
                except InputError as error:
                    problems.append(Probe(path, 0, problem=str(error)))
            items += [item._replace(files=files)] if files else []
        return attrs.evolve(self, items=items, problems=problems)


def on_cluster(
    items: Sequence[Item], stills: Stills, footage: Footage | None, address: str, progress: Progress
) -> Iterator[list[Probe]]:
    """Yield the probes of each video, or of a few stills, in the order of the items."""
    prints = Fingerprints()
    parcels = [Parcel(own, stills, footage) for own in _bundles(items)]
    workers = Cluster(address, _methods(stills, footage), prints)
    with closing(workers), closing(Cache(lasting=False)) as cache:
        units = [Units(prints)(search, parcel) for parcel in parcels]
        results = Scheduler(cache, workers, progress, np.inf).each("Searching", units)
        for parcel, result in zip(parcels, results, strict=True):
            if isinstance(result, Failure):
                paths = (item.path for item in parcel.items)
                yield stills.finished([Probe(p, 0, problem=f"{p}: {result.reason}") for p in paths])
            else:  # Whatever a Dask worker returns is a pickle, so this trusts it no further.
                yield pickle.loads(result["probes"].tobytes())


def search(parcel: Parcel) -> Arrays:
    """On a worker: return the probes of a parcel."""
    found = [p for item in parcel.items for p in item.probes(parcel.stills, parcel.footage)]
    probes = parcel.stills.finished([*parcel.problems, *found])
    return {"probes": np.frombuffer(pickle.dumps(probes), np.uint8)}


def _bundles(items: Sequence[Item]) -> list[list[Item]]:
    bundles: list[list[Item]] = []
    for item in items:
        last = bundles[-1] if bundles else []
        if last and last[0].kind == item.kind == "still" and len(last) < _STILLS_A_PARCEL:
            last.append(item)
        else:
            bundles.append([item])
    return bundles


def _methods(stills: Stills, footage: Footage | None) -> list[Method]:
    """Return all that a worker has to have as this machine has them."""
    methods: list[Method | None] = [stills.detector]
    methods += [footage.detector, footage.tracker] if footage else []
    for templater in filter(None, (stills.own, footage.referee if footage else None)):
        methods += [*templater.fitted.recognizer.methods, templater.reader.aligner]
    return [method for method in methods if method]
