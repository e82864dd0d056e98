import sys
from pathlib import Path

import numpy as np
import pytest

import crossres
from crossres import ConfigError, InputError, Unavailable, Unsupported
from crossres_matchers.command import Command

ENGINE = Path(__file__).parents[2] / "examples" / "engine" / "correlation.py"


@pytest.mark.parametrize("channels", [1, 3])
def test_a_loaded_model_synthesizes_the_same_faces(faces, tmp_path, channels):
    model = crossres.fit({"name": "sdsr", "levels": 1}, *faces(range(6), channels=channels))
    model.save(tmp_path / "new" / "model.npz")
    loaded, probes = crossres.load(tmp_path / "new" / "model.npz"), faces([1, 9], 1, channels)[0]
    np.testing.assert_array_equal(loaded.synthesize(probes), model.synthesize(probes))
    assert loaded.synthesize(probes).shape == (2, 24, 24, channels)
    with pytest.raises(ConfigError, match="only synthesizes"):
        loaded.identify(probes)


@pytest.mark.parametrize(("method", "matcher"), [("bicubic", "fisherfaces"), ("lowres-nn", None)])
def test_a_loaded_model_gives_the_same_answers(faces, tmp_path, method, matcher):
    people = [*range(8)] * 2
    model = crossres.fit(
        method, *faces(people), [f"00{p}" for p in people], matcher=matcher, fpir=0.3
    )
    model.save(tmp_path / "model.npz")
    probes = faces([7, 20], seed=1)[0]
    answers = crossres.load(tmp_path / "model.npz").identify(probes)
    assert answers == model.identify(probes)
    assert (answers[0].decision, answers[0].subject) == ("match", "007")


def test_a_version_1_file_still_answers_as_it_did(faces):
    """Fitted to `faces(range(6))`. If this fails, users' saved models break too."""
    model = crossres.load(Path(__file__).with_name("version-1.npz"))
    low, high = faces([2, 40], seed=1)
    mate, stranger = model.identify(low)
    assert (mate.decision, mate.score) == ("undecided", pytest.approx(0.9950, abs=2e-3))
    assert model.search(low)[0].candidates[0].subject == "2"
    assert (stranger.decision, stranger.score) == ("no-match", pytest.approx(0.9250, abs=2e-3))
    assert np.abs(model.synthesize(low) - high)[0].mean() < 0.05


def test_a_flat_probe_has_no_score(model):
    (found,) = model.identify(np.full((1, 8, 8), 77, np.uint8))
    assert (found.decision, found.score, found.candidates) == ("undecided", None, [])
    assert "flat" in found.reason


def test_without_its_matchers_weights_a_model_synthesizes_and_fit_stops(
    faces, tmp_path, monkeypatch
):
    pairs = faces(range(3))
    crossres.fit("bicubic", *pairs, "abc", matcher="dlib").save(tmp_path / "model.npz")
    monkeypatch.setenv("CROSSRES_MODELS", str(tmp_path))
    loaded = crossres.load(tmp_path / "model.npz")
    assert len(loaded.synthesize(pairs[0])) == 3
    with pytest.raises(Unavailable, match="dlib_face_recognition"):
        loaded.identify(pairs[0])
    with pytest.raises(Unavailable, match=r"sface.*--only-synthesize"):
        crossres.fit("bicubic", *pairs, "abc")
    assert crossres.fit("bicubic", *pairs).subjects == []


def test_a_program_needs_consent_and_must_be_unchanged(faces, tmp_path):
    program = tmp_path / "engine.py"
    program.write_text(ENGINE.read_text())
    matcher = {"name": "command", "launcher": [sys.executable], "program": program}
    low, high = faces(range(3))
    high[2] = 0.5
    model = crossres.fit("bicubic", low, high, "abc", matcher=matcher)
    assert "cannot be found: c" in model.notes[0]
    model.save(tmp_path / "model.npz")
    loaded = crossres.load(tmp_path / "model.npz", allow_programs=True)
    assert loaded.search(low)[1].candidates[0].subject == "b"
    program.write_text("open('ran', 'w')")
    for methods in ([], [object()], ["bicubic"], [Command(tmp_path / "another.py")]):
        with pytest.raises(ConfigError, match=r"would run a program.*engine\.py"):
            crossres.load(tmp_path / "model.npz", methods=methods)
    with pytest.raises(Unavailable, match=r"changed.*engine\.py"):
        crossres.load(tmp_path / "model.npz", allow_programs=True).identify(low)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"low": np.zeros((3, 8, 8))}, InputError, "same faces"),
        ({"low": np.full((4, 8, 8), 255.0)}, InputError, "within 0..1"),
        ({"low": np.full((4, 8, 8), np.nan)}, InputError, "within 0..1"),
        ({"low": np.zeros((8, 8))}, InputError, "it must be"),
        ({"low": np.zeros((4, 30, 30))}, ConfigError, "probe size is 30"),
        ({"subjects": "abc"}, InputError, "3 subjects for 4"),
        ({"fpir": 1}, ConfigError, "fpir is 1"),
        ({"method": "sdrs"}, ConfigError, "Did you mean 'sdsr'"),
        ({"method": "lowres-nn"}, ConfigError, "leave the matcher out"),
        ({"subjects": None}, ConfigError, "subjects are missing"),
        ({"subjects": "aabb", "matcher": "fisherfaces"}, Unsupported, "cannot calibrate"),
    ],
)
def test_wrong_arguments_are_explained(faces, change, error, message):
    low, high = faces(range(4))
    good = {"method": "bicubic", "low": low, "high": high, "subjects": "abcd", "matcher": "pixels"}
    with pytest.raises(error, match=message):
        crossres.fit(**good | change)


def test_one_person_is_never_a_match(faces):
    low, high = faces([0, 0])
    model = crossres.fit("bicubic", low, high, "aa", matcher="pixels")
    assert "--strangers" in model.notes[-1]
    assert model.identify(low)[0].decision != "match"


def test_probes_of_another_size_are_refused(model):
    with pytest.raises(InputError, match=r"takes \(8, 8, 1\)"):
        model.synthesize(np.zeros((1, 9, 9)))
