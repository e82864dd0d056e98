"""The rules that make a comparison fair."""

import shutil

import numpy as np
import pytest
from PIL import Image

import crossres
from support import experiment, made_up_faces, write_faces

SPY = """
from crossres.storage.digest import digest

@attrs.frozen
class Spy:
    strength: int = 0

    def fit(self, train, rng):
        log("fit " + digest(train.low, train.high, train.subjects, train.gallery, rng.random()))
        return {}

    def synthesize(self, state, low, shape):
        return enlarge(low, shape)

@attrs.frozen
class SpyMatcher:
    def fit(self, train, rng):
        log("matcher " + digest(train.high, train.subjects, rng.random()))
        return {}

    def enrol(self, state, images):
        log(f"whole levels {np.allclose(images * 255, np.rint(images * 255), atol=1e-3)}")
        return images.reshape(len(images), -1), np.ones(len(images), bool)

    def compare(self, state, probes, gallery):
        return probes @ gallery.T
"""
ODD = """
@attrs.frozen
class Constant:
    refuses: bool = False

    def enrol(self, state, images):
        return np.zeros((len(images), 1)), np.full(len(images), not self.refuses)

    def compare(self, state, probes, gallery):
        return np.ones((len(probes), len(gallery)))

@attrs.frozen
class Awkward:
    def synthesize(self, state, low, shape):
        if low.shape[1] == 4:
            raise crossres.Unsupported("too small for me")
        if low.shape[1] == 8:
            raise KeyError("oops")
        return enlarge(low, shape)
"""


def run(table):
    return crossres.run(table, jobs=0)


def test_replacing_every_probe_changes_no_fit(tmp_path, add_plugin, empty_cache):
    log = add_plugin("spy", SPY, synthesizers="{'spy': Spy}", matchers="{'spy': SpyMatcher}")
    folder = write_faces(tmp_path / "faces", people=12)
    table = experiment(
        folder,
        protocol={"repeats": 1, "train_subjects": 4, "unenrolled": 0.25},
        degradation={"noise": 0.02, "jitter": 1.0},
        synthesizers=[{"name": "spy", "grid": {"strength": [0, 1]}}],
        matchers=[{"name": "spy"}],
    )
    before, fits = run(table), log()
    probes = before.splits[0].probes
    for name, (other,) in zip(probes, made_up_faces(len(probes), 1, seed=9), strict=True):
        Image.fromarray(other).save(folder / name)
    shutil.rmtree(empty_cache)
    after = run(table)
    assert not before.failed
    assert {line.split()[0] for line in fits} == {"fit", "matcher", "whole"}
    assert "whole levels False" not in fits
    assert log()[len(fits) :] == fits
    assert after.rows() != before.rows()


def test_a_constant_scorer_and_a_refusing_one_get_nothing(face_folder, add_plugin):
    add_plugin("odd", ODD, matchers="{'constant': Constant}")
    refusing = {"name": "constant", "label": "refusing", "refuses": True}
    results = run(experiment(face_folder, matchers=[{"name": "constant"}, refusing]))
    assert results.mean("hr", "constant", 6) == results.mean("hr", "constant", 6, "rank5") == 0
    assert results.mean("hr", "refusing", 6, "rank10") == 0
    assert results.mean("hr", "refusing", 6, "probes_failed") == 1
    assert results.mean("hr", "constant", 6, "probes_failed") == 0


def test_an_error_fails_its_own_cells_and_a_refusal_is_a_dash(face_folder, add_plugin):
    add_plugin("odd", ODD, synthesizers="{'awkward': Awkward}")
    results = run(experiment(face_folder, sizes=[4, 6, 8], synthesizers=[{"name": "awkward"}]))
    statuses = {(row.method == "awkward", row.size, row.status) for row in results.rows()}
    assert {s[1:] for s in statuses if s[0]} == {(4, "unsupported"), (6, "ok"), (8, "failed")}
    assert {status for theirs, _, status in statuses if not theirs} == {"ok"}
    assert results.failed
    reason = results.series("awkward", "pixels", 8, "rank1")[0].missing["rank1"].reason
    assert "odd:awkward: KeyError: 'oops' (odd.py, line" in reason


def test_figures_equal_a_direct_calculation(face_folder):
    results = run(experiment(face_folder, protocol={"name": "per-subject", "train_per_subject": 2}))

    def small(names):
        pictures = [Image.open(face_folder / name).convert("F") for name in names]
        return np.array([p.resize((6, 6), Image.Resampling.BICUBIC) for p in pictures])

    cells = results.series("lowres-nn", "", 6, "rank1")
    for split, cell in zip(results.splits, cells, strict=True):
        probes, gallery = np.rint(small(split.probes)), small(split.gallery)
        correlations = np.corrcoef(probes.reshape(-1, 36), gallery.reshape(-1, 36))[:16, 16:]
        named = [split.gallery[best].split("/")[0] for best in correlations.argmax(axis=1)]
        assert cell.values["rank1"] == np.mean(np.array(named) == split.subjects)
    assert 0.2 < results.mean("lowres-nn", "", 6) < 1


def test_order_company_and_cache_change_nothing(face_folder, empty_cache):
    methods = [{"name": "sdsr", "atoms": [6, 4]}, {"name": "nearest-gallery"}, {"name": "original"}]
    matchers = [{"name": "pixels"}, {"name": "eigenfaces"}]
    noisy = {"noise": 0.02, "jitter": 0.5, "jpeg": 80}
    table = experiment(face_folder, synthesizers=methods, matchers=matchers, degradation=noisy)
    rows = run(table).rows()
    shutil.rmtree(empty_cache)
    assert run(table | {"synthesizers": methods[::-1], "matchers": matchers[::-1]}).rows() == rows
    shutil.rmtree(empty_cache)
    assert set(run(table | {"synthesizers": methods[:1], "controls": False}).rows()) < set(rows)
    assert run(table | {"seed": 1}).rows() != rows


def test_what_each_method_trains_on_is_recorded(face_folder):
    methods = [{"name": "sdsr"}, {"name": "sdsr", "label": "apart", "train_on": "training"}]
    table = experiment(face_folder, synthesizers=methods, projectors=[{"name": "cca", "grid": {}}])
    rows = run(table | {"protocol": {"repeats": 1, "train_subjects": 3}}).rows()
    found = {row.method: row.trained_on for row in rows}
    assert [found[m] for m in ("bicubic", "sdsr", "apart", "cca")] == [
        "",
        "gallery",
        "training",
        "both",
    ]
    with pytest.raises(crossres.ConfigError, match="no training pictures"):
        run(table)


def test_a_flat_probe_is_a_counted_miss(tmp_path):
    folder = write_faces(tmp_path / "faces")
    Image.new("L", (24, 24), 90).save(folder / "p0" / "0.png")
    results = run(experiment(folder, synthesizers=[{"name": "nearest-gallery"}]))
    assert results.mean("nearest-gallery", "pixels", 6, "probes_failed") == 1 / 24
    assert results.mean("nearest-gallery", "pixels", 6, "rank10") == 23 / 24


def test_real_probes_are_never_degraded_and_have_no_ceiling(tmp_path):
    folder = write_faces(tmp_path / "faces", each=2)
    lines = ["path,subject,role"]
    for person in range(8):
        probe = folder / f"p{person}" / "1.png"
        Image.open(probe).resize((6, 6)).save(probe)
        lines += [f"p{person}/0.png,p{person},gallery", f"p{person}/1.png,p{person},probe"]
    (folder / "set.csv").write_text("\n".join(lines))
    table = experiment(folder / "set.csv", protocol={"name": "fixed"}, degradation={"noise": 0.3})
    results = run(table)
    assert {r.status for r in results.rows() if r.method == "hr" or r.metric == "psnr"} == {
        "unsupported"
    }
    assert results.mean("bicubic", "pixels", 6) > 0.3
    shown = results.sheets["faces"].pictures[0, 0, ::4, ::4, 0]
    assert np.array_equal(shown, Image.open(folder / "p0" / "1.png"))


def test_the_mark_is_on_exactly_the_rows_that_learn_from_the_gallery(face_folder):
    table = experiment(face_folder, synthesizers=["srcnn"], matchers=["pixels", "eigenfaces"])
    found = {(row.method, row.matcher): row.trained_on for row in run(table).rows()}
    assert found["srcnn", "pixels"] == found["hr", "pixels"] == ""
    assert found["srcnn", "eigenfaces"] == found["hr", "eigenfaces"] == "gallery"


def test_small_training_pictures_reach_a_matchers_fit_as_they_are():
    seen, pictures = [], made_up_faces(6, 2)

    class Learner:
        def fit(self, train, rng):
            seen.append(train)
            return {}

        def enrol(self, state, images):
            return images.mean(axis=(1, 2)), np.ones(len(images), bool)

        def compare(self, state, probes, gallery):
            return probes @ gallery.T

    large, small = made_up_faces(1, 1, seed=1)[0, 0], made_up_faces(1, 1, 6, seed=2)[0, 0]
    table = experiment("", controls=False, synthesizers=["bicubic"], degradation={"noise": 0.1})
    table["data"] = crossres.Faces.from_arrays(pictures.reshape(-1, 24, 24), "aabbccddeeff")
    table["training"] = crossres.Faces.from_arrays([large, small], "zz")
    run(table | {"matchers": [{"name": Learner(), "train_on": "training"}]})
    (train,) = seen
    assert train.real.tolist() == [False, True]
    assert np.array_equal(np.rint(255 * train.low[1, ..., 0]), small)
    assert np.array_equal(np.rint(255 * train.high[1, ..., 0]), large)


@pytest.mark.parametrize(
    "protocol",
    [{"unenrolled": 0.25}, {"name": "per-subject", "train_per_subject": 2, "rank_by": "picture"}],
)
def test_the_size_of_the_tiles_changes_no_figure(face_folder, monkeypatch, protocol):
    table = experiment(face_folder, protocol=protocol | {"repeats": 1})
    whole = run(table).rows()
    monkeypatch.setattr("crossres.recognition.pipeline.pipeline.TILE", 5)
    assert run(table).rows() == whole
