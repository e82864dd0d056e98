import attrs
import numpy as np
import pytest
from PIL import Image

import crossres
from crossres import ConfigError, Faces, InputError, Unavailable
from crossres.numerics.pixels import flatten, to_bytes
from crossres.numerics.resize import resize
from crossres.records import Face
from support import portraits


def people(faces, numbers):
    return Faces.from_arrays(faces(range(40))[1][list(numbers)], [f"person {n}" for n in numbers])


def others(faces):
    return Faces.from_arrays(faces(range(100, 130))[1], range(30))


def fit(gallery, method, **keys):
    size = None if method == "centred" else 8
    return crossres.fit_gallery(gallery, method, size, **{"matcher": "pixels", "fpir": 0.1} | keys)


@attrs.frozen
class Shipping:
    """A projector with thresholds of its own, and weights in a file."""

    weights: object = None

    def prepare(self):
        return [self.weights] if self.weights else []

    def project_low(self, state, low):
        rows = flatten(resize(low, (6, 6))) - 0.5
        rows = np.roll(rows, int(self.weights.read_text()) if self.weights else 0, axis=1)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    project_high = project_low

    def compare(self, state, probes, gallery):
        return probes @ gallery.T

    def thresholds(self, state, people, fpir, sample):
        assert sample.shape == (people, 36)
        return {8: people / 100, 24: 0.9}


@pytest.mark.parametrize("method", ["bicubic", "bicubic-matched", "sdsr", "centred"])
def test_a_changed_model_equals_one_fitted_to_the_new_gallery(faces, tmp_path, method):
    fit(people(faces, range(20)), method).save(path := tmp_path / "model.npz")
    crossres.enrol(path, people(faces, range(20, 30)), remove=["person 0", "person 1"])
    changed, probes = crossres.load(path), faces(range(40), seed=1)[0]
    fresh = fit(people(faces, range(2, 30)), method)
    assert changed.subjects == fresh.subjects
    np.testing.assert_allclose(
        changed.calibration.thresholds, fresh.calibration.thresholds, atol=1e-5
    )
    found, wanted = changed.identify(probes), fresh.identify(probes)
    assert [face.subject for face in found] == [face.subject for face in wanted]
    np.testing.assert_allclose([f.score for f in found], [f.score for f in wanted], atol=1e-5)
    assert found[25].subject == "person 25"


def test_the_others_are_not_enrolled_again(faces):
    counts = []

    class Counting:
        def synthesize(self, state, low, shape):
            counts.append(len(low))
            return np.clip(resize(low, shape), 0, 1)

    model = fit(people(faces, range(30)), {"name": Counting(), "gallery": "matched"})
    counts.clear()
    crossres.enrol(model, people(faces, [30]), remove="person 3")
    assert set(counts) == {1}


@pytest.mark.parametrize("method", ["bicubic", "sdsr", "centred"])
def test_nothing_of_a_removed_person_stays_in_the_file(faces, tmp_path, method):
    """The content is the same whoever the removed person was, and no free space holds them."""
    revisions = []
    for other in (0, 35):
        model = fit(people(faces, [other, *range(1, 20)]), method)
        model.save(path := tmp_path / f"{other}.npz")
        roll = model.contents.roll
        card = roll.cards[0]
        traces = [
            card.subject.encode(),
            roll.templates[card.template][:200],
            roll.pictures[card.picture][50:250],
        ]
        traces += [card.key.encode(), card.picture.encode(), card.template.encode()]
        assert all(trace in path.read_bytes() for trace in traces)
        changed = crossres.enrol(path, remove=card.subject)
        assert not any(trace in path.read_bytes() for trace in traces)
        assert portraits(changed.contents.roll, changed.subjects) == portraits(
            roll, changed.subjects
        )
        revisions.append(changed.revisions[path])
    assert revisions[0] == revisions[1]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0.npz", "35.npz"]


@pytest.mark.parametrize("method", ["bicubic", "sdsr"])
def test_no_picture_of_a_stranger_is_kept(faces, method):
    model = fit(people(faces, range(5)), method, strangers=others(faces))
    assert model.calibration.holds
    assert len(model.contents.roll.pictures) == 5
    changed = crossres.enrol(model, people(faces, [5]))
    # Only templates are kept, and those of a method that has been fitted again are of no use.
    assert changed.calibration.holds == (method == "bicubic")
    assert any("give --strangers" in note for note in changed.notes) == (method == "sdsr")
    assert crossres.enrol(changed, strangers=others(faces)).calibration.holds


def test_shipped_thresholds_follow_the_gallery_and_strangers_only_raise_them(faces):
    model = crossres.fit_gallery(people(faces, range(3)), Shipping())
    assert model.calibration.thresholds.ravel().tolist() == [0.03, 0.9]
    assert model.search(faces([1], seed=1)[1])[0].subject == "person 1"
    checked = crossres.enrol(model, strangers=others(faces))
    margin, none = checked.calibration.margins
    assert (margin > 0.1, none) == (True, 0)
    grown = crossres.enrol(checked, people(faces, [3, 4]))
    assert grown.calibration.thresholds.ravel() == pytest.approx([0.05 + margin, 0.9])


def test_a_model_survives_new_weights(faces, tmp_path):
    (weights := tmp_path / "weights").write_text("0")
    method, path, probes = Shipping(weights), tmp_path / "model", faces(range(6), seed=1)[1]
    model = crossres.fit_gallery(people(faces, range(5)), method)
    wanted = [face.subject for face in model.search(probes)]
    assert wanted == [*model.subjects, None]
    model.save(path)
    weights.write_text("7")
    loaded = crossres.load(path, methods=[method])
    assert "enrolled again" in loaded.notes[0]
    assert [face.subject for face in loaded.search(probes)] == wanted
    loaded.save(path)
    assert not crossres.load(path, methods=[method]).notes
    with pytest.raises(Unavailable, match="files changed"):
        crossres.enrol(model, remove="person 0")


@pytest.mark.parametrize("form", ["file", "array", "pillow"])
def test_one_picture_is_enrolled_under_a_name(faces, watchlist, tmp_path, form):
    def picture(seed):
        array = to_bytes(faces([50], seed)[1])[0, ..., 0]
        Image.fromarray(array).save(tmp_path / "a.png")
        return {"file": tmp_path / "a.png", "array": array, "pillow": Image.fromarray(array)}[form]

    model = crossres.enrol(watchlist, picture(0), name=" Ann  Lee")
    assert model.identify(faces([50], 2)[0])[0].subject == model.subjects[-1] == "Ann Lee"
    assert "Enrolled already" in crossres.enrol(model, picture(0), name="Ann Lee").notes[0]
    again = crossres.enrol(model, picture(1), name="Ann Lee")
    assert again.notes == ("Added pictures to people who were enrolled already (1): Ann Lee.",)
    with pytest.raises(InputError, match="'Ann Lee' and 'ann lee'"):
        crossres.enrol(model, picture(1), name="ann lee")
    with pytest.raises(InputError, match=r"(?s)two names.*'Ann Lee' and 'Bo'"):
        crossres.enrol(model, picture(0), name="Bo")


def test_a_person_under_two_names_stays_out_of_the_calibration(faces):
    high, names = faces(range(60))[1], [f"p{number}" for number in range(60)]
    doubled = Faces.from_arrays(high[[*range(60), 0]], [*names, "again"])
    with pytest.raises(InputError, match="two names"):
        fit(doubled, "bicubic")
    clean = fit(Faces.from_arrays(high, names), "bicubic", fpir=0.02)
    for model in (
        fit(doubled, "bicubic", fpir=0.02, trust_labels=True),
        crossres.enrol(clean, high[0], name="again", trust_labels=True),
    ):
        assert model.calibration.threshold == pytest.approx(clean.calibration.threshold, abs=0.02)
        assert [face.subject for face in model.identify(faces(range(1, 60), 1)[0])] == names[1:]


def test_what_cannot_be_done_is_explained(faces, model, watchlist):
    with pytest.raises(ConfigError, match="Did you mean 'p1'"):
        crossres.enrol(model, remove="P1")
    with pytest.raises(ConfigError, match="does not hold the pictures"):
        crossres.enrol(model, remove="p1")
    with pytest.raises(ConfigError, match="would leave nobody"):
        crossres.enrol(model, remove=model.subjects)
    with pytest.raises(ConfigError, match="give faces to add"):
        crossres.enrol(watchlist)
    with pytest.raises(ConfigError, match="needs the name"):
        crossres.enrol(watchlist, faces([50])[1][0])
    with pytest.raises(ConfigError, match="one line of visible text"):
        crossres.enrol(watchlist, faces([50])[1][0], name="a\nb")
    with pytest.raises(InputError, match=r"typo\.jpg"):
        crossres.enrol(watchlist, "typo.jpg", name="Ann")


def test_a_new_aligner_is_noticed_and_strands_no_model(faces, tmp_path):
    (weights := tmp_path / "weights").write_text("0")

    class Aligner:
        def prepare(self):
            return [weights]

        def detect(self, picture):
            return [Face(box=(0, 0, *picture.shape[:2]))]

    gallery = people(faces, range(12))
    gallery = attrs.evolve(gallery, spec=attrs.evolve(gallery.spec, align=True, aligner=Aligner()))
    (model := fit(gallery, "bicubic")).save(tmp_path / "model")
    weights.write_text("1")
    loaded = crossres.load(tmp_path / "model", methods=[Aligner()])
    assert "aligner Aligner have changed" in loaded.notes[0]
    assert loaded.identify(faces([3], 1)[0])[0].subject == model.subjects[3]
