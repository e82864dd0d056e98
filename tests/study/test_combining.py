"""A synthesizer in front of another method, and conditions with a sweep."""

import tomllib

import attrs
import numpy as np
import pytest

import crossres
from crossres import ConfigError, Training
from crossres.methods.resolve import resolve
from crossres.numerics.pixels import to_bytes, to_images
from crossres.numerics.resize import resize
from crossres.study.report.exports import resolved_toml
from crossres.testing import assert_conforms, sample_faces
from support import experiment


def fitted(choice, kind, train):
    method = resolve(choice, kind)
    return method, method.fit(train, np.random.default_rng(0))


@pytest.mark.parametrize("side", [None, 16])
def test_a_projector_learns_from_and_projects_what_the_synthesizer_draws(side):
    train, probes = sample_faces(8, 2), sample_faces(3, 1, seed=1).low
    first, first_state = fitted("eigentransform", "synthesizer", train)

    def drawn(low):
        faces = first.synthesize(first_state, low, train.high.shape[1:3])
        return to_images(to_bytes(resize(faces, (side, side)) if side else faces))

    plain, plain_state = fitted("srcca", "projector", attrs.evolve(train, low=drawn(train.low)))
    table = {"name": "srcca", "enlarged_by": "eigentransform", "enlarged_to": side}
    chain, state = fitted(table, "projector", train)
    np.testing.assert_allclose(
        chain.project_low(state, probes), plain.project_low(plain_state, drawn(probes))
    )


def test_each_of_the_two_learns_from_its_own_pictures():
    counts = []

    @attrs.frozen
    class Counting:
        train_on: str

        def fit(self, train, rng):
            counts.append(len(train.low))
            return {}

        def synthesize(self, state, low, shape):
            return np.clip(resize(low, shape), 0, 1)

    faces = sample_faces(5, 2)
    train = Training(faces.low, faces.high, faces.subjects, faces.subjects < 2)
    table = {"name": Counting("training"), "enlarged_by": Counting("gallery")}
    method, _ = fitted(table, "synthesizer", train)
    assert (counts, method.train_on((8, 8), (24, 24))) == ([4, 6], "both")


@pytest.mark.parametrize(
    "table",
    [
        {"name": "cca", "enlarged_by": "sdsr", "enlarged_to": 20},
        {"name": "centred", "matcher": "pixels", "copies": 1, "enlarged_by": "lanczos"},
        {"name": "sdsr", "enlarged_by": {"name": "bicubic", "enlarged_by": "sdsr"}},
    ],
)
def test_a_chain_conforms(table):
    assert_conforms(table)


def test_chains_run_from_a_config_and_run_again_from_its_record(face_folder):
    table = experiment(
        face_folder,
        synthesizers=["sdsr", {"name": "bicubic", "enlarged_by": "sdsr"}],
        projectors=[{"name": "srcca-x", "enlarged_by": {"name": "sdsr", "levels": 1}}],
    )
    results = crossres.run(table, jobs=0)
    assert not results.failed
    alone, behind = (results.mean(row, "pixels", 6) for row in ("sdsr", "sdsr then bicubic"))
    assert alone == behind
    assert results.series("sdsr then srcca-x", "", 6, "rank1")[0].chosen
    assert crossres.run(tomllib.loads(resolved_toml(results)), jobs=0).rows() == results.rows()


def test_a_saved_chain_gives_the_same_answers(face_folder, tmp_path):
    method = {"name": "lowres-nn", "enlarged_by": "sdsr", "enlarged_to": 12}
    model = crossres.fit_gallery(crossres.Faces.read(face_folder, align=False, size=24), method, 6)
    model.save(tmp_path / "model.npz")
    probes = sorted(face_folder.glob("p1/*"))
    assert crossres.load(tmp_path / "model.npz").identify_files(probes) == model.identify_files(
        probes
    )


@pytest.mark.parametrize(
    ("key", "entry", "words"),
    [
        ("matchers", {"name": "lbp", "enlarged_by": "sdsr"}, "only a synthesizer or a projector"),
        ("projectors", {"name": "cca", "enlarged_to": 12}, "needs enlarged_by"),
        ("projectors", {"name": "cca", "enlarged_by": "srcca"}, r"projectors\[0\].enlarged_by"),
        ("projectors", {"name": "cca", "enlarged_by": "sdsr", "enlarged_to": "9"}, "at least 2"),
    ],
)
def test_a_wrong_chain_is_explained(face_folder, key, entry, words):
    with pytest.raises(ConfigError, match=words):
        crossres.run(experiment(face_folder, **{key: [entry]}), jobs=0)


def test_each_condition_is_swept(face_folder):
    sweep = {"key": "noise", "values": [0, 0.3]}
    conditions = [{"label": "sharp"}, {"label": "soft", "blur": 3}]
    results = crossres.run(experiment(face_folder, conditions=conditions, sweep=sweep), jobs=0)
    assert results.conditions == [
        "sharp, noise 0",
        "sharp, noise 0.3",
        "soft, noise 0",
        "soft, noise 0.3",
    ]
    alone = crossres.run(experiment(face_folder, degradation={"blur": 3, "noise": 0.3}), jobs=0)
    wanted = alone.mean("bicubic", "", 6, "psnr")
    assert results.mean("bicubic", "", 6, "psnr", "soft, noise 0.3") == wanted
    titles = [axes.get_title() for axes in results.plot("sweep").axes]
    assert titles == ["matcher pixels, sharp 6 px", "matcher pixels, soft 6 px"]
    assert crossres.run(tomllib.loads(resolved_toml(results)), jobs=0).rows() == results.rows()
