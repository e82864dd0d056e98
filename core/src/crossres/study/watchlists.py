"""Rows with ``watchlist = true``: the very model that ``fit`` builds, with its own decisions."""

import attrs
import numpy as np

from crossres.degradation import Degradation
from crossres.errors import Unsupported
from crossres.faces.faces import Faces
from crossres.faces.survey import quietly
from crossres.methods.finders import CheckedAligner
from crossres.numerics.pixels import Array, Rows
from crossres.recognition import scoring
from crossres.recognition.assembly import assemble
from crossres.recognition.builder import Builder, Tools, number_people, setup_for
from crossres.recognition.calibration.thresholds import Calibration
from crossres.recognition.gallery import Gallery
from crossres.recognition.pipeline import crops, steps
from crossres.recognition.pipeline.pipeline import Pipeline, Situation
from crossres.recognition.reader import Reader, Seen, Setup
from crossres.recognition.recognizer import Fitted, Recognizer
from crossres.recognition.scoring import Arrays, Tile, Truth
from crossres.recognition.searcher import Searcher
from crossres.recognition.work.units import Unit
from crossres.storage.arrays import flattened, under

_PROBES_AT_ONCE = 128


def watchlist_outcome(pipeline: Pipeline, recognizer: Recognizer, at: Situation) -> Unit:
    """Build a split's model as ``fit`` would, and search it for the probes as ``identify`` would.

    A model for any size is told nothing about the probes. One for a single size is told the size
    and the degradation.
    """
    protocol, pictures, lineup = pipeline.protocol, pipeline.pictures, pipeline.lineup(at.split)
    if at.split.pairs or protocol.rank_by != "person" or protocol.templates != "each":
        raise Unsupported("a watchlist ranks people, each by the best of their templates")
    population, units = pictures.population, pictures.units
    faces, any_size = population.faces, all(method.any_size for method in recognizer.methods)
    size, degradation = (None, None) if any_size else (at.size, at.degradation)
    setup = setup_for(recognizer, faces, size, degradation, pictures.seed)
    aligner = faces.spec.make_aligner() if faces.spec.aligns or at.degradation.camera else None

    enrolled = population.usable(at.split.gallery)
    rows = np.concatenate([enrolled, at.split.training])
    roles = np.where(faces.roles[rows] == "distractor", "distractor", "gallery")
    roles[len(enrolled) :] = "train"
    parts = recognizer, setup, aligner
    model = units(build, *parts, faces.take(rows), faces.subjects[rows], roles, name="fit")

    searches = []
    for _, part in lineup.probes.parts(_PROBES_AT_ONCE):
        seen = part.where(faces.usable[part.rows])
        probes = faces.take(seen.rows), population.real[seen.rows], seen.owners, seen.width
        how = at.size, at.degradation
        searches.append(
            units(search, *parts, model, *probes, *how, name="project", pictures=seen.width)
        )
    order = np.argsort(lineup.columns.rows)
    columns = lineup.columns.owners[order][np.searchsorted(lineup.columns.rows[order], enrolled)]
    places = np.searchsorted(at.split.gallery, enrolled), len(at.split.gallery)
    return units(outcome, model, searches, columns, lineup.truth, *places, pipeline.most_scores)


def build(
    recognizer: Recognizer,
    setup: Setup,
    aligner: CheckedAligner | None,
    faces: Faces,
    subjects: Array,
    roles: Array,
) -> Arrays:
    """Return a model of some faces, as arrays."""
    with Tools.opened(quietly) as tools:
        builder = Builder(
            setup, aligner, attrs.evolve(faces, subjects=subjects, roles=roles), tools
        )
        searcher, enrolment, _ = assemble(builder, recognizer)
    groups = {**searcher.fitted.states, "calibration": searcher.calibration.arrays()}
    return flattened(groups) | {
        "templates": searcher.gallery.templates,
        "owners": searcher.gallery.owners,
        "subjects": np.array(searcher.subjects),
        "people": number_people(subjects.tolist(), roles.tolist())[1][enrolment.rows],
        "ok": enrolment.templates.ok,
    }


def search(
    recognizer: Recognizer,
    setup: Setup,
    aligner: CheckedAligner | None,
    model: Arrays,
    faces: Faces,
    real: Array,
    owners: Rows,
    count: int,
    size: int,
    degradation: Degradation,
) -> Arrays:
    """Return the scores of some probes with a model's people, and whom each matched, or -1."""
    states: dict[str, Arrays] = {
        method.kind: under(method.kind, model) for method in recognizer.methods
    }
    reader, subjects = Reader(setup, recognizer.frame, aligner), model["subjects"].tolist()
    searcher = Searcher(
        Fitted(recognizer, states, setup.high),
        reader,
        Gallery(model["templates"], model["owners"], len(subjects)),
        subjects,
        Calibration.from_arrays(under("calibration", model)),
    )
    tracks: list[list[Seen]] = [[] for _ in range(count)]
    for row, owner in enumerate(owners.tolist()):
        if real[row]:
            tracks[owner].append(reader.seen(faces.picture(row), faces.places[row]))
        else:
            tracks[owner] += _degraded(faces, row, size, degradation, reader)
    templates = searcher.templates(tracks)
    matched = [
        verdict.candidates[0].number if verdict.decision == "match" else -1
        for verdict in searcher.decide(tracks, templates, 1)
    ]
    found = {"scores": searcher.scores(tracks, templates), "matched": np.array(matched)}
    if (ratios := searcher.ratios(tracks, templates, found["scores"])) is not None:
        found["ratios"] = ratios.astype(np.float32)
    return found


def outcome(
    model: Arrays,
    searches: list[Arrays],
    columns: Rows,
    truth: Truth,
    places: Rows,
    pictures: int,
    most_scores: int,
) -> Arrays:
    """Return a split's outcome. `columns` is that of each picture that the model was given."""
    column_of = np.full(len(model["subjects"]) + 1, -1)  # The last stands for nobody.
    column_of[model["people"]] = columns

    def by_column(name: str, absent: float) -> Array:
        matrix = np.full((truth.probes, truth.columns), absent, np.float32)
        matrix[:, column_of[:-1]] = np.concatenate([part[name] for part in searches])
        return matrix

    scores = by_column("scores", -np.inf)
    tile = Tile((0, truth.probes), (0, truth.columns))
    tally = scoring.tally(scores, tile, truth, None)
    tally |= {"probe_ok": np.isfinite(scores.max(axis=1)), "gallery_ok": model["ok"]}
    tally |= {"scores": scores} if scores.size <= most_scores else {}
    matched = column_of[np.concatenate([part["matched"] for part in searches])]
    arrays = steps.add_tiles([tile], [tally], truth, places, pictures) | {"matched": matched}
    if "ratios" in searches[0]:
        pairs = np.concatenate([truth.mated, scoring.sampled_impostors(tile, truth)])
        same = np.arange(len(pairs)) < len(truth.mated)
        arrays |= scoring.ratio_arrays(by_column("ratios", 0)[*pairs.T], same)
    return arrays


def _degraded(
    faces: Faces, row: int, size: int, degradation: Degradation, reader: Reader
) -> list[Seen]:
    """Return the frames of one probe. It is the one that every other row of the study gets."""
    frame, seed = reader.frame, reader.setup.seed
    if degradation.camera:
        captures = crops.captures(faces, row, frame, size, degradation, seed)
        found = (reader.faces(capture.pixels, faces.names[row], every=True) for capture in captures)
        return [seen[0] for seen in found if seen]
    sharp = crops.crop(faces.take(np.array([row])), frame, faces.side)
    return [Seen.aligned(crops.degrade(sharp, frame, size, degradation, seed)["values"][0])]
