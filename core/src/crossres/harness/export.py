"""The small pictures of an experiment as files, for a tool outside crossres."""

from pathlib import Path

from crossres.experiment.schema import Experiment
from crossres.harness.runner import load_pictures
from crossres.numerics.pixels import picture_id, to_pillow
from crossres.storage.outdir import output_folder


def export_probes(experiment: Experiment, folder: Path) -> int:
    """Write every picture that a synthesizer without a ``fit`` can be given; return how many.

    Each is ``SIZE/ID.png``, where the id is a hash of its pixels and so holds no label. They
    include the gallery, for ``gallery = "matched"``, and the noise of the stranger audit.
    """
    pictures = load_pictures(experiment)
    population = pictures.population
    rows = population.with_role("", "gallery", "probe", "distractor")
    rows = rows[population.usable[rows]]
    count = 0
    with output_folder(folder, ["*/*.png"]) as staging:
        for size in experiment.sizes:
            sources = [pictures.low(rows, size, probes=probes) for probes in (True, False)]
            small = {picture_id(p): p for s in (*sources, pictures.noise(size)) for p in s.load()}
            (staging / str(size)).mkdir()
            for name in sorted(small):
                to_pillow(small[name]).save(staging / str(size) / f"{name}.png")
            count += len(small)
    return count
