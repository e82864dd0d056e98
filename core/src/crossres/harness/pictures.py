"""The pictures that units are given: large, degraded, twinned or noise."""

import attrs
import numpy as np

from crossres.degradation import Degradation
from crossres.harness.units import Lazy
from crossres.numerics.batching import batches
from crossres.numerics.pixels import Bytes, Images, picture_id, to_bytes, to_images
from crossres.numerics.resize import resize
from crossres.protocols.population import Population, Rows
from crossres.storage.digest import digest, seeded

NOISE_PICTURES = 100


@attrs.define
class Pictures:
    """Turns rows of a population into arguments that are keyed by their content.

    A picture's random degradation depends on the seed and on that picture alone, so it is the same
    for every method and repeat.
    """

    population: Population
    degradation: Degradation
    seed: int
    _ids: np.ndarray = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        faces = enumerate(self.population.images)
        ids = [picture_id(self.population.real.get(row, face)) for row, face in faces]
        self._ids = np.array(ids + [f"twin {self.seed} {id_}" for id_ in ids], dtype=bytes)

    def content(self) -> str:
        """Hash every picture, with its person and role."""
        population = self.population
        ids = self._ids[: len(population.images)].astype(str).tolist()
        return digest(ids, population.people, population.roles.tolist())

    def high(self, rows: Rows) -> Lazy:
        """The faces at full resolution."""
        return Lazy(self._key(rows), lambda: self._high(rows))

    def low(self, rows: Rows, size: int, *, probes: bool) -> Lazy:
        """The faces at `size`. Only `probes` are misaligned."""
        degradation = self.degradation if probes else attrs.evolve(self.degradation, jitter=0.0)
        seed = self.seed if degradation.noise or degradation.jitter else None
        real = [place for place, row in enumerate(rows.tolist()) if row in self.population.real]
        key = digest(self._key(rows), size, degradation, seed, real)
        return Lazy(key, lambda: self._low(rows, size, degradation))

    def noise(self, size: int) -> Lazy:
        """Pictures of uniform noise, which show nobody."""
        shape = (NOISE_PICTURES, size, size, self.population.images.shape[3])
        return Lazy(
            digest("noise", self.seed, shape),
            lambda: seeded(self.seed, "noise").integers(256, size=shape, dtype=np.uint8),
        )

    def _key(self, rows: Rows) -> str:
        return digest(self.population.side, self._ids[rows])

    def _high(self, rows: Rows) -> Bytes:
        faces = self.population.images[self.population.source(rows)]
        for place in np.flatnonzero(rows >= len(self.population.images)):
            faces[place] = _twin(faces[place], seeded(self._ids[rows[place]].decode()))
        return faces

    def _low(self, rows: Rows, size: int, degradation: Degradation) -> Bytes:
        low = np.empty((len(rows), size, size, self.population.images.shape[3]), dtype=np.uint8)
        one_by_one = degradation.noise or degradation.jitter
        for batch in batches(len(rows), 1 if one_by_one else 64):
            rng = seeded(self.seed, self._ids[rows[batch][0]].decode())
            high: Images = degradation.misalign(to_images(self._high(rows[batch])), rng)
            low[batch] = to_bytes(degradation.apply(high, (size, size), rng))
        for place, row in enumerate(rows.tolist()):
            if row in self.population.real:
                face = to_images(self.population.real[row][None])
                low[place] = to_bytes(resize(face, (size, size)))[0]
        return low


def _twin(face: Bytes, rng: np.random.Generator) -> Bytes:
    """Imitate a second photograph: mirrored, turned, scaled, shifted and lit from one side."""
    from scipy.ndimage import affine_transform

    side = len(face)
    angle, scale = rng.normal(0, 0.05), rng.normal(1, 0.03)
    matrix = np.eye(3)
    matrix[:2, :2] = scale * np.array(
        [[np.cos(angle), np.sin(angle)], [np.sin(angle), -np.cos(angle)]]
    )
    centre = np.array([side - 1, side - 1, 0]) / 2
    offset = centre - matrix @ centre + np.append(rng.normal(0, 0.02 * side, 2), 0)
    moved = affine_transform(to_images(face), matrix, offset, order=1, mode="nearest")
    light = rng.normal(1, 0.08) + rng.normal(0, 0.15) * np.linspace(-1, 1, side)[:, None]
    return to_bytes(moved * light)
