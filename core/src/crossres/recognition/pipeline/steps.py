"""What workers do with methods. Each function takes plain values and returns named arrays."""

from collections.abc import Iterator, Sequence

import numpy as np

from crossres.contract import Templates, Training
from crossres.degradation import Degradation
from crossres.errors import Unsupported
from crossres.faces.pairs import Pairs
from crossres.frames import Frame
from crossres.methods.checked import CheckedProjector, Comparer
from crossres.methods.method import Method
from crossres.numerics.batching import batches
from crossres.numerics.pixels import Array, Images, Rows, Shape, State, to_images
from crossres.recognition import scoring
from crossres.recognition.gallery import Gallery, MeanGallery, Probes
from crossres.recognition.pipeline.lineup import Axis
from crossres.recognition.recognizer import Fitted, Recognizer, Scorer, Step
from crossres.recognition.scoring import Arrays, Tile, Truth
from crossres.storage.digest import seeded


def training_set(
    low: Arrays,
    high: Arrays,
    subjects: Rows,
    gallery: Array,
    real: Array,
    degradation: Degradation,
    sizes: Array,
) -> Arrays:
    """Gather what a fit may see."""
    pictures = {"low": _images(low["values"]), "high": _images(high["values"])}
    facts = {"subjects": subjects, "gallery": gallery, "real": real, "sizes": sizes}
    return {**pictures, **facts, **degradation.as_state()}


def fit(method: Method, train: Arrays, frame: Frame, seed: str) -> Arrays:
    """Fit a method of any kind."""
    return dict(method.fit(_training(train, frame), seeded(seed)))


def add_up(gallery: Arrays, columns: Axis) -> Arrays:
    """Return what a comparer's ``adapt`` needs of one part of a gallery."""
    enrolled = as_gallery(gallery, columns)
    return {"total": enrolled.total(), "people": enrolled.present.sum()}


def adapt(method: Comparer, state: State, parts: list[Arrays]) -> Arrays:
    """Return the state for searching the gallery that `parts` describe."""
    total, people = (np.sum([part[key] for part in parts], axis=0) for key in ("total", "people"))
    return dict(Scorer(method, state).adapted(total, int(people)).state)


def apply(step: Step, state: State, pictures: Arrays, shape: Shape) -> Arrays:
    """Take some pictures one step along a route."""
    return step(state, pictures["values"], shape)._asdict()


def mated_scores(
    method: Comparer,
    state: State,
    probes: Arrays,
    rows: Axis,
    gallery: Arrays,
    columns: Axis,
    pairs: Rows,
) -> Arrays:
    """Score some probes against their own mates."""
    sides = as_probes(probes, rows), as_gallery(gallery, columns)
    return {"genuine": scoring.mated_scores(Scorer(method, state), *sides, pairs)}


def score_tile(
    method: Comparer,
    state: State,
    probes: Arrays,
    rows: Axis,
    gallery: Arrays,
    columns: Axis,
    tile: Tile,
    truth: Truth,
    mated: list[Arrays],
    most_scores: int,
) -> Arrays:
    """Compare one tile, and count. `mated` holds the mates' scores, unless there is one tile."""
    searched = as_probes(probes, rows)
    scores = as_gallery(gallery, columns).scores(Scorer(method, state), searched)
    genuine = np.concatenate([part["genuine"] for part in mated]) if mated else None
    kept = {"scores": scores} if truth.probes * truth.columns <= most_scores else {}
    enrolled = {"probe_ok": searched.present, "gallery_ok": gallery["ok"]}
    return scoring.tally(scores, tile, truth, genuine) | enrolled | kept


def add_tiles(
    tiles: Sequence[Tile], tallies: list[Arrays], truth: Truth, places: Rows, pictures: int
) -> Arrays:
    """Return a split's outcome. `places` tells which of its gallery's `pictures` the tiles hold."""
    arrays = scoring.outcome(tiles, tallies, truth)
    pairs = list(zip(tiles, tallies, strict=True))
    arrays["probe_ok"] = np.concatenate([t["probe_ok"] for tile, t in pairs if not tile.columns[0]])
    arrays["gallery_ok"] = np.zeros(pictures, bool)
    arrays["gallery_ok"][places] = np.concatenate(
        [t["gallery_ok"] for tile, t in pairs if not tile.probes[0]]
    )
    if "scores" in tallies[0]:
        arrays["scores"] = np.empty((truth.probes, truth.columns), np.float32)
        for tile, counted in pairs:
            arrays["scores"][slice(*tile.probes), slice(*tile.columns)] = counted["scores"]
    return arrays


def score_pairs(
    method: Comparer,
    state: State,
    probes: Arrays,
    rows: Axis,
    gallery: Arrays,
    columns: Axis,
    pairs: Pairs,
) -> Arrays:
    """Return the outcome of verification."""
    searched, enrolled = as_probes(probes, rows), as_gallery(gallery, columns)
    scores = scoring.pair_scores(Scorer(method, state), searched, enrolled, pairs.rows)
    first, second = pairs.rows.T
    enrolment = {"probe_ok": searched.present[second], "gallery_ok": enrolled.present[first]}
    return scoring.pairs_outcome(scores, pairs) | enrolment


def search_grid(
    settings: Sequence[CheckedProjector],
    train: Arrays,
    frame: Frame,
    seed: str,
    low: Arrays,
    rows: Axis,
    high: Arrays,
    columns: Axis,
    truth: Truth,
) -> Arrays:
    """Return the objective of every setting of a projector, and which probes it ranks first.

    A setting that is unsupported has NaN for its objective, and the first reason is ``refusal``.
    """
    objectives, refusal = np.full((len(settings), 2), np.nan), ""
    hits = np.zeros((len(settings), truth.probes), bool)
    for index, state in enumerate(_states(settings, _training(train, frame), seed)):
        try:
            if isinstance(state, Unsupported):
                raise state
            recognizer = Recognizer.of(settings[index])
            fitted = Fitted(recognizer, {"projector": state}, high["values"].shape[1:3])
            probes = as_probes(fitted.run(recognizer.probe, low["values"])._asdict(), rows)
            gallery = as_gallery(fitted.run(recognizer.gallery, high["values"])._asdict(), columns)
            ranks = scoring.mate_ranks(
                gallery.scores(gallery.adapted(fitted.scorer), probes), truth
            )
            objectives[index], hits[index] = scoring.objective(ranks, truth), ranks == 1
        except Unsupported as error:
            refusal = refusal or str(error)
    return {"objective": objectives, "trials": hits, "refusal": np.array(refusal)}


def measure(faces: Arrays, truth: Arrays, metrics: tuple[str, ...]) -> Arrays:
    """Return each picture's quality."""
    from crossres.recognition.metrics.brisque import brisque
    from crossres.recognition.metrics.fidelity import psnr, ssim

    values = {name: np.empty(len(faces["values"])) for name in metrics}
    for rows in batches(len(faces["values"]), 64):
        batch = to_images(faces["values"][rows])
        if "brisque" in metrics:
            values["brisque"][rows] = brisque(batch)
        for name, metric in (("psnr", psnr), ("ssim", ssim)):
            if name in metrics:
                values[name][rows] = metric(to_images(truth["values"][rows]), batch)
    return values


def mean_psnr(quality: Arrays) -> Arrays:
    """Return the objective of a synthesizer that no matcher follows."""
    return {"objective": np.array([[quality["psnr"].mean(), 0.0]]), "trials": quality["psnr"][None]}


def share_boxed(small: Arrays) -> Arrays:
    """Return the share of the camera's frames in which no landmarks were found."""
    return {"share": np.array(small["boxed"].mean())}


def as_probes(templates: Arrays, axis: Axis) -> Probes:
    """Give templates their probes. The camera may have made several frames of each picture."""
    owners = axis.owners.repeat(len(templates["ok"]) // max(1, len(axis.owners)))
    return Probes.of(Templates(templates["values"], templates["ok"]), owners, axis.width)


def as_gallery(templates: Arrays, axis: Axis) -> Gallery:
    """Give templates their columns."""
    kind = MeanGallery if axis.averaged else Gallery
    return kind.of(Templates(templates["values"], templates["ok"]), axis.owners, axis.width)


def _images(pictures: Array) -> Images:
    return to_images(pictures) if pictures.dtype == np.uint8 else pictures


def _training(train: Arrays, frame: Frame) -> Training:
    arrays = train["low"], train["high"], train["subjects"], train["gallery"]
    return Training(
        *arrays, Degradation.from_state(train), train["real"], tuple(train["sizes"].tolist()), frame
    )


def _states(
    settings: Sequence[CheckedProjector], train: Training, seed: str
) -> Iterator[State | Unsupported]:
    if "fit_grid" in settings[0].can.calls:
        yield from CheckedProjector.fit_each(settings, train, seeded(seed))
        return
    for setting in settings:
        try:
            yield setting.fit(train, seeded(seed))
        except Unsupported as error:
            yield error
