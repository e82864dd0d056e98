"""Likelihood ratios, ties and ``compare``, as a user meets them."""

import csv
import shutil

import attrs
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import crossres
from crossres.cli import app
from crossres.frames import ARCFACE
from crossres.recognition.calibration.thresholds import Calibration
from crossres.recognition.searcher import Candidate
from crossres.watchlist import wording
from crossres_tiny import centred_net
from filming import film, room


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def tiny_frames(real_data, name, count):
    faces = crossres.Faces.read(real_data / "london")
    row = faces.names.tolist().index(f"{name}/smiling.jpg")
    camera, rng = crossres.Camera(frames=count, noise=0.03), np.random.default_rng(0)
    return [
        c.pixels for c in camera.capture(faces.picture(row), faces.square(row, ARCFACE), 14, rng)
    ]


def weighed(model, pictures):
    """Return the ratio of each enrolled person, for some pictures as the frames of one probe."""
    track = [model.reader.faces(picture, "", every=False)[0] for picture in pictures]
    (verdict,) = model.searcher.decide([track], model.searcher.templates([track]), 12)
    return {candidate.subject: candidate.log10_lr for candidate in verdict.candidates}


def test_evidence_grows_with_frames_that_differ_and_not_with_copies(model, real_data):
    gains = []
    for name in model.subjects[:5]:
        frames = tiny_frames(real_data, name, 6)
        alone = [weighed(model, [frame]) for frame in frames]
        assert weighed(model, frames[:1] * 6) == pytest.approx(alone[0], abs=0.002)
        gains.append(weighed(model, frames)[name] - np.mean([own[name] for own in alone]))
    assert min(gains) > 0
    assert np.mean(gains) > 0.3


def test_the_chance_of_a_score_at_its_threshold_is_the_models_rate(model, portraits):
    assert model.searcher.strength.chance(20, 0) == 0.01
    loose = crossres.fit_gallery(crossres.Faces.read(portraits).take(np.arange(2)), fpir=0.1)
    chances = [loose.searcher.strength.chance(20, margin) for margin in (-1, 0, 0.03, 1)]
    assert chances[:2] == [0.5, 0.1]
    assert 0.1 > chances[2] > chances[3] == 0.001


def test_scores_and_thresholds_have_no_jump_between_sizes(model, portraits, monkeypatch):
    """Every crop holds the same detail, so only the method and rounding make the scores differ."""
    crop = Image.fromarray(crossres.Faces.read(portraits).crops("arcface", 20)[0])
    crops = [crop.resize((size, size)) for size in range(30, 72)]
    rounded = [face.score for face in model.search(crops)]
    monkeypatch.setattr(centred_net, "quick_embeddings", lambda sface, low: sface.embed({}, low))
    found = model.search(crops)
    # Rounding leaves a cosine of 0.98, so an error of length 0.2 is spread over 128 directions.
    errors = np.subtract(rounded, [face.score for face in found])
    assert 0 < np.sqrt(np.mean(errors**2)) < 0.2 / np.sqrt(128)
    assert np.abs(np.diff([face.threshold for face in found])).max() < 0.005
    assert np.abs(np.diff([face.score for face in found])).max() < 0.02


def test_one_face_under_two_names_is_undecided(model, portraits, photos):
    twice = crossres.enrol(model, portraits / "001.jpg", name="double", trust_labels=True)
    tied, other = twice.identify([photos["001"], photos["002"]])
    assert (tied.decision, tied.subject, other.subject) == ("undecided", None, "002")
    assert "tie" in tied.reason


def test_only_a_shipped_calibration_gives_ratios(portraits, photos):
    few = crossres.Faces.read(portraits).take(np.arange(3))
    (found,) = crossres.fit_gallery(few, "bicubic", fpir=0.5).identify(photos["001"])
    assert {(c.log10_lr, c.chance) for c in found.candidates} == {(None, None)}


def test_a_model_with_earlier_thresholds_takes_the_current_ones_and_keeps_its_margins(
    model, tmp_path
):
    old = Calibration.from_shipped(dict.fromkeys((8, 12, 16, 24, 32, 48, 112), 0.1), 0.01)
    contents = attrs.evolve(model.contents, calibration=old.raised([0.02] * 7, 50))
    attrs.evolve(model, contents=contents, revisions={}).save(path := tmp_path / "old.npz")
    loaded = crossres.load(path)
    assert "other thresholds" in loaded.notes[0]
    np.testing.assert_allclose(loaded.calibration.thresholds, model.calibration.thresholds + 0.02)
    assert crossres.enrol(path).calibration.strangers == 50
    assert crossres.load(path).notes == ()


def test_identify_gives_each_candidate_a_ratio_and_says_what_to_expect(saved, photos, tmp_path):
    room([(photos["001"], 80, 90, 30), (photos["002"], 240, 90, 30)]).save(tmp_path / "a.png")
    done = command("identify", saved, tmp_path / "a.png", "--csv", "--top", 3)
    ratios = [float(row["log10_lr"]) for row in csv.DictReader(done.stdout.splitlines())]
    assert (np.array(ratios).reshape(2, 3) > 2).tolist() == [[True, False, False]] * 2
    for words in ("up to 0.02 false matches", "Among 12 people", "not validated for casework"):
        assert words in done.stderr


@pytest.mark.parametrize("kind", ["picture", "frames", "video"])
def test_compare_needs_no_model(kind, saved, portraits, photos, tmp_path):
    frames = [room([(photos["001"], 60 + 8 * step, 90, 30)]) for step in range(6)]
    (tmp_path / "frames").mkdir()
    for number, frame in enumerate(frames):
        frame.save(tmp_path / "frames" / f"{number}.png")
    film(tmp_path / "clip.mp4", frames, 10)
    probe = tmp_path / {"picture": "frames/0.png", "frames": "frames", "video": "clip.mp4"}[kind]
    (same,), (other,) = (crossres.compare(probe, portraits / f"{n}.jpg") for n in ("001", "004"))
    assert (same.subject, other.decision) == ("001", "no-match")
    assert same.log10_lr > 2 > 0 > other.log10_lr
    words = command("compare", probe, portraits / "001.jpg")
    assert "times likelier for 001 than for someone else" in words.stdout
    assert "in 1,000 strangers" in words.stdout
    assert "never prove identity" in words.stderr
    heading, row = command("compare", probe, portraits / "001.jpg", "--csv").stdout.splitlines()
    assert heading == command("identify", saved, probe, "--csv").stdout.splitlines()[0]
    assert f",{same.log10_lr}," in row


def test_compare_names_a_portrait_that_cannot_serve(portraits, photos, tmp_path):
    room([]).save(tmp_path / "wall.png")
    for name in ("wall.png", "typo.jpg"):
        with pytest.raises(crossres.InputError, match=name):
            command("compare", portraits / "001.jpg", tmp_path / name)
    (tmp_path / "two").mkdir()
    for name in ("001.jpg", "004.jpg"):
        shutil.copy(portraits / name, tmp_path / "two")
    with pytest.raises(crossres.InputError, match="one person"):
        crossres.compare(photos["001"], tmp_path / "two")


@pytest.mark.parametrize(
    ("log10_lr", "chance", "words"),
    [
        (2.84, 0.0031, "600 times likelier for Ann than for someone else. Up to about 4 in 1,000"),
        (-1.35, 0.5, "20 times likelier for someone else than for Ann. Half of all strangers"),
        (0.2, 0.234, "about as likely for Ann as for someone else. Up to about 230 in 1,000"),
    ],
)
def test_words_round_towards_less_evidence(log10_lr, chance, words):
    assert words in wording.support(Candidate("Ann", 0.3, 0.4, 0, log10_lr, chance))
