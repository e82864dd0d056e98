import pytest

import crossres
from support import experiment, write_faces

KNOBS = """
@attrs.frozen
class Knob:
    upright: bool = True
    refuses: bool = False

    def _turned(self, images):
        if self.refuses:
            raise crossres.Unsupported("not this one")
        return images if self.upright else images[:, ::-1]

    def synthesize(self, state, low, shape):
        return enlarge(self._turned(low), shape)

    def project_low(self, state, low):
        return self._turned(low).reshape(len(low), -1)

    def project_high(self, state, high):
        return resize(high, (6, 6)).reshape(len(high), -1)

    def enrol(self, state, images):
        return images.reshape(len(images), -1), np.ones(len(images), bool)

    def compare(self, state, probes, gallery):
        distances = ((probes[:, None] - gallery) ** 2).sum(axis=2)
        return distances if self.inverted else -distances

    inverted: bool = False
"""
PER_SUBJECT = {"name": "per-subject", "train_per_subject": 3, "repeats": 2}


@pytest.fixture(autouse=True)
def knobs(add_plugin):
    offers = "{'knob': Knob}"
    add_plugin("knobs", KNOBS, synthesizers=offers, projectors=offers, matchers=offers)


@pytest.mark.parametrize("select", ["validation", "oracle"])
@pytest.mark.parametrize("protocol", [PER_SUBJECT, {"repeats": 2, "train_subjects": 4}])
@pytest.mark.parametrize("kind", ["synthesizers", "projectors"])
def test_the_good_setting_is_chosen_and_recorded(face_folder, kind, protocol, select):
    entry = {"name": "knob", "select": select}
    entry["grid"] = {"refuses": [True, False], "upright": [False, True]}
    results = crossres.run(experiment(face_folder, protocol=protocol, **{kind: [entry]}), jobs=0)
    cells = [cell for cell in results.cells if cell.method == "knob"]
    assert all(cell.chosen == {"refuses": False, "upright": True} for cell in cells)
    assert {row.selection for row in results.rows() if row.method == "knob"} == {select}
    assert {row.selection for row in results.rows() if row.method != "knob"} == {""}
    assert results.searches[0].values[:2] == [None, None]


def test_a_matcher_is_searched_too(face_folder):
    matcher = {"name": "knob", "grid": {"inverted": [True, False]}}
    results = crossres.run(
        experiment(face_folder, protocol=PER_SUBJECT, matchers=[matcher]), jobs=0
    )
    assert results.series("hr", "knob", 6, "rank1")[0].chosen == {"matcher.inverted": False}


def test_with_one_picture_a_person_validation_does_not_reward_memorising():
    entry = {"name": "srcca", "alpha_x": 1.0, "alpha_y": 1.0, "grid": {"dimensions": [1, 2, 30]}}
    table = {"data": {"source": "orl", "size": 32}, "sizes": [12], "projectors": [entry]}
    results = crossres.run(table | {"controls": False, "protocol": {"repeats": 1}}, jobs=0)
    assert results.cells[0].chosen == {"dimensions": 30}
    assert max(results.searches[0].values) < 1


def test_the_oracle_takes_one_setting_with_the_best_mean(tmp_path):
    folder = write_faces(tmp_path, people=12, each=5)
    dimensions = [2, 4, 8, 16]
    fixed = [{"name": "cca", "label": str(d), "dimensions": d} for d in dimensions]
    oracle = {"name": "cca", "select": "oracle", "grid": {"dimensions": dimensions}}
    table = experiment(folder, protocol=PER_SUBJECT | {"repeats": 4}, projectors=[oracle, *fixed])
    results = crossres.run(table, jobs=0)
    means = [results.mean(str(d), "", 6) for d in dimensions]
    assert results.searches[0].values == pytest.approx(means)
    assert results.mean("cca", "", 6) == pytest.approx(max(means))


def test_a_grid_with_nothing_supported_gives_the_reason(face_folder):
    entry = {"name": "knob", "refuses": True, "grid": {"upright": [False, True]}}
    results = crossres.run(experiment(face_folder, projectors=[entry]), jobs=0)
    assert results.series("knob", "", 6, "rank1")[0].missing["rank1"].reason == "not this one"


@pytest.mark.parametrize("name", ["cca", "srcca-y", "cca-rbf", "clpm", "mds"])
def test_a_default_search_does_not_lose_to_plain_settings(name):
    rows = [name, {"name": name, "label": "plain", "grid": {}}]
    table = {"data": {"source": "orl", "size": 32}, "sizes": [8, 16], "projectors": rows}
    results = crossres.run(table | {"protocol": {"repeats": 2, "subjects": 30}}, jobs=0)
    for size in (8, 16):
        assert results.mean(name, "", size) >= results.mean("plain", "", size)


def test_srcca_keeps_its_accuracy_on_photographs_with_one_picture_a_person(real_data):
    rows = ["srcca", {"name": "srcca", "label": "plain", "grid": {}}]
    data = {"source": str(real_data / "lfw-96"), "align": False, "size": 48}
    table = {"data": data, "sizes": [16], "projectors": rows}
    results = crossres.run(table | {"protocol": {"repeats": 2, "subjects": 30}}, jobs=0)
    assert results.mean("srcca", "", 16) >= results.mean("plain", "", 16) > 0.1


@pytest.mark.parametrize(("upright", "chosen"), [(True, "default"), (False, True)])
def test_only_a_clear_lead_replaces_the_plain_setting(face_folder, add_plugin, upright, chosen):
    source = f"""
@attrs.frozen
class Searched(Knob):
    upright: bool = {upright}
    default_grid: ClassVar = {{"upright": [False, True]}}
"""
    add_plugin("searched", KNOBS + source, projectors="{'searched': Searched}")
    table = experiment(face_folder, protocol=PER_SUBJECT, projectors=["searched"])
    results = crossres.run(table, jobs=0)
    assert results.series("searched", "", 6, "rank1")[0].chosen == {"upright": chosen}
    assert len(results.searches[0].values) == 2


def test_a_search_for_a_method_that_learns_from_the_gallery_can_be_fitted(tmp_path):
    others = write_faces(tmp_path / "others", people=40, seed=1)
    for person in others.iterdir():
        person.rename(person.with_name(f"other {person.name}"))
    entry = {"name": "cca", "train_on": "gallery", "grid": {"dimensions": [2, 7, 15, 20]}}
    table = experiment(write_faces(tmp_path / "faces"), projectors=[entry])
    table["training"] = table["data"] | {"source": str(others)}
    cells = crossres.run(table, jobs=0).series("cca", "", 6, "rank1")
    assert [(cell.chosen, cell.missing) for cell in cells] == [({"dimensions": 7}, {})] * 2


def test_a_setting_that_fits_in_validation_alone_gives_way_to_the_next(face_folder, add_plugin):
    source = """
@attrs.frozen
class Fussy(Knob):
    def fit(self, train, rng):
        if self.upright and len(train.low) == 24:
            raise crossres.Unsupported("not the whole gallery")
        return {}
"""
    add_plugin("fussy", KNOBS + source, projectors="{'fussy': Fussy}")
    entry = {"name": "fussy", "grid": {"upright": [True, False]}}
    results = crossres.run(
        experiment(face_folder, protocol=PER_SUBJECT, projectors=[entry]), jobs=0
    )
    cell = results.series("fussy", "", 6, "rank1")[0]
    assert (cell.chosen, cell.missing) == ({"upright": False}, {})
