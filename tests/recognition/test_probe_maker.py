import pickle

import numpy as np
import pytest
from PIL import Image

import crossres
from crossres import Camera, Degradation, ProbeMaker


@pytest.fixture(scope="module")
def files(real_data, modern):
    return sorted((real_data / "lfw-photos").glob("p030[1-3]/[12].jpg"))


class Recording:
    """A projector that keeps the probes that a study gives it."""

    def __init__(self, frame):
        self.frame, self._seen = frame, []

    def project_low(self, state, low):
        self._seen += [np.rint(255 * probe).astype(np.uint8).tobytes() for probe in low]
        return self.project_high(state, low)

    def project_high(self, state, high):
        return high.mean(axis=(1, 2))


@pytest.mark.parametrize(
    ("degradation", "frame"),
    [
        (Degradation(camera=Camera()), "arcface"),
        (Degradation(camera=Camera(frames=3, light=0.5)), "dlib"),
        (Degradation(noise=0.02, jitter=1), "arcface"),
    ],
)
def test_with_a_studys_seed_it_makes_that_studys_probes(files, degradation, frame):
    photos, projector = [crossres.read_picture(file) for file in files], Recording(frame)
    subjects, roles = [file.parent.name for file in files], ["gallery", "probe"] * 3
    study = {
        "data": crossres.Faces.from_arrays(photos, subjects, roles, size=96, align=True),
        "seed": 7,
        "sizes": [16],
        "controls": False,
        "protocol": {"name": "fixed"},
        "degradation": degradation,
        "projectors": [projector],
    }
    crossres.run(study, jobs=0)
    maker = ProbeMaker(16, degradation, frame)
    made = np.array([maker(file, seed=7) for file in files[1::2]]).reshape(-1, 16, 16, 3)
    assert [probe.tobytes() for probe in made] == projector._seen
    np.testing.assert_array_equal(maker(Image.open(files[1]), seed=7), maker(files[1], seed=7))


def test_a_data_loaders_workers_draw_anew_each_time_and_repeat_with_its_seed(files):
    torch = pytest.importorskip("torch")
    maker = ProbeMaker(16)
    maker(files[0])  # So that the workers inherit networks that are open.
    maker = pickle.loads(pickle.dumps(maker))

    class Probes(list):
        def __getitem__(self, row):
            return maker(files[0])

    def two_passes():
        torch.manual_seed(0)
        loader = torch.utils.data.DataLoader(Probes(range(4)), num_workers=2, timeout=60)
        return [probe.numpy().tobytes() for _ in range(2) for probe in loader]

    first = two_passes()
    assert len(set(first)) == 8
    assert two_passes() == first


def test_a_photograph_of_nobody_is_named(modern):
    with pytest.raises(crossres.InputError, match="no face"):
        ProbeMaker(16)(np.zeros((100, 100), np.uint8))
