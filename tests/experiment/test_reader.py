import tomllib

import pytest

from crossres import ConfigError
from crossres.study.experiment.reader import parse_experiment, read_experiment

DATA = '[data]\nsource = "orl"\n'
SDSR = DATA + '[[synthesizers]]\nname = "sdsr"\n'


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "study.toml"
    path.write_text(text, encoding=encoding)
    return read_experiment(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SDSR + "levels = 0", r"study.toml: synthesizers\[0\].levels is 0; it must be at least 1"),
        (SDSR + "levels = 2.9", "levels is 2.9; it must be a whole number"),
        (SDSR + "levels = true", "levels is True; it must be a whole number"),
        (SDSR + 'atoms = "40"', "atoms is '40'; it must be a list"),
        (SDSR + "levles = 2", "Did you mean 'levels'"),
        (SDSR + 'lable = "a"', "Did you mean 'label'"),
        (SDSR + "grid = { level = [1] }", "Did you mean 'levels'"),
        (SDSR + "grid = { levels = [] }", "is empty"),
        (SDSR + "grid = { levels = 2 }", "grid is"),
        (SDSR + "grid = { levels = [1, 0] }", "levels is 0"),
        (SDSR + "levels = 1\ngrid = { levels = [1] }", "both set and in the grid"),
        (SDSR + 'select = "best"', "one of 'validation', 'oracle'"),
        (SDSR + '[[synthesizers]]\nname = "sdsr"', "2 rows are labelled 'sdsr'"),
        (SDSR + 'label = "hr"', "2 rows are labelled 'hr'"),
        (SDSR.replace("sdsr", "SDSR"), "Did you mean 'sdsr'"),
        (SDSR.replace("sdsr", "orignal"), "Did you mean 'original'"),
        (SDSR.replace("[[synthesizers]]", "[synthesizers]"), r"write \[\[synthesizers\]\]"),
        (SDSR.replace("synthesizers", "synthesisers"), "Did you mean 'synthesizers'"),
        (DATA + '[[projectors]]\nname = "srcca"\nalpha_x = -1.0', "alpha_x is -1.0"),
        ('controls = "false"\n' + DATA, "must be true or false"),
        ("controls = false\n" + DATA, "nothing to run"),
        ("controls = false\nquality = []\n" + SDSR, "nothing to measure"),
        ("sizes = [8, 8]\n" + DATA, "each once"),
        ("seed = 0", "data is missing"),
        (DATA + '[protocol]\nname = "per-subject"', "protocol.train_per_subject is missing"),
        (DATA + "[protocol]\ntrain_per_subject = 3", "no meaning in the 'single-gallery'"),
        (DATA + "[degradation]\nnoise = 10", "degradation.noise is 10.0; it must be at most 1"),
        (DATA + "[degradation]\nblur = nan", "finite number"),
        (DATA + "[degradation]\nblur = 0,5", "decimals with a point"),
        ("seed =\xa00\n" + DATA, "non-breaking space"),
        ("sizes = [8; 16]\n" + DATA, "with commas"),
        ("My study\n" + DATA, "must start with #"),
        ("[data]\nsource = \u201corl\u201d", "straight quotes"),
        ('[data]\nsource = "D:\\faces\\test"', "control character.*backslash"),
        ('[data]\nsource = "C:\\Users\\me"', "backslash"),
        ('[data]\nsource = "nowhere"', "does not exist"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(ConfigError, match=message):
        read(tmp_path, text)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "sets" / "faces").mkdir(parents=True)
    plain = read(tmp_path, '[data]\nsource = "sets/faces"\n')
    assert plain.data.source == tmp_path / "sets" / "faces"
    assert (
        read(tmp_path, "[data]\r\nsource = 'sets\\faces'\r\n", "utf-8-sig").resolved()
        == plain.resolved()
    )
    with pytest.raises(ConfigError, match="UTF-8"):
        read(tmp_path, DATA, "utf-16")


def test_a_control_that_is_also_listed_appears_once(tmp_path):
    listed = DATA + '[[synthesizers]]\nname = "bicubic"\n[[synthesizers]]\nname = "bicubic-matched"'
    labels = [entry.label for entry in read(tmp_path, listed).methods]
    assert labels == ["hr", "bicubic", "bicubic-matched", "lowres-nn"]


def test_a_set_parameter_leaves_the_default_grid():
    def grid(**keys):
        table = tomllib.loads(DATA) | {"projectors": [{"name": "srcca", **keys}]}
        return parse_experiment(table).projectors[-1].grid

    assert grid()["alpha_x"] == [2.0**power for power in range(-10, 11, 2)]
    assert set(grid(alpha_x=1)) == {"alpha_y", "dimensions"}
    assert grid(grid={"dimensions": [3]})["dimensions"] == [3]
    assert grid(grid={}) == {}


def test_a_huge_grid_is_refused_before_it_is_built():
    grid = {"alpha_x": [1.0] * 1000, "alpha_y": [1.0] * 1000}
    with pytest.raises(ConfigError, match="the limit is 10000"):
        parse_experiment(tomllib.loads(DATA) | {"projectors": [{"name": "srcca", "grid": grid}]})


@pytest.mark.parametrize("label", ["our\xa0method", "8\u202fpx", "\u0645\u06cc\u200c\u0631"])
def test_a_label_may_hold_any_kind_of_space(label):
    method = {"name": "sdsr", "label": label, "title": label}
    table = {"data": "orl", "synthesizers": [method], "conditions": [{"label": label}]}
    read = parse_experiment(table)
    assert read.methods[-1].label == read.methods[-1].title == read.conditions[0].label == label
