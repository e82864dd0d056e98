"""Each check must fail a plugin with the fault that it looks for, and no other check may."""

import ctypes
import subprocess
import sys
import time
from typing import ClassVar

import attrs
import numpy as np
import pytest
from click.testing import CliRunner

from crossres import ConfigError, ContractError, Templates, Unsupported
from crossres.cli.conformance import check
from crossres.cli.settings import parse_settings
from crossres.conformance.checks import run_checks
from crossres.methods.registry import Offer, Registry
from crossres.numerics.pixels import flatten
from crossres.numerics.resize import resize
from crossres.testing import assert_conforms

LEFT_IN_MODULE = {}


def standardised(rows, axis):
    with np.errstate(invalid="ignore"):
        return (rows - rows.mean(axis, keepdims=True)) / rows.std(axis, keepdims=True)


@attrs.frozen
class Synthesizer:
    fault: str = ""
    _memory: dict = attrs.field(factory=dict, init=False)

    def fit(self, train, rng):
        state = {"gain": np.array([rng.uniform(0.8, 1)])}
        self._memory["mean"] = LEFT_IN_MODULE["mean"] = train.high.mean()
        match self.fault:
            case "unseeded":
                state["gain"] = np.random.default_rng().uniform(0, 1, 1)
            case "object in state":
                state["model"] = object()
            case "writes training":
                train.high[0] = 0
            case "declines":
                raise Unsupported("never")
            case "grey only" if train.low.shape[3] == 3:
                raise Unsupported("no colour")
            case "thrice only" if train.high.shape[1] != 3 * train.low.shape[1]:
                raise Unsupported("the factor must be 3")
        return state

    def synthesize(self, state, low, shape):
        high = np.clip(resize(low, shape), 0, 1) * state["gain"]
        match self.fault:
            case "shape":
                return high[..., 0]
            case "square":
                return high[:, :, : shape[0]]
            case "drops colour":
                return high[..., :1]
            case "range":
                return 255 * high
            case "nan":
                return high * np.nan
            case "exits":
                sys.exit(0)
            case "contrast":
                return np.clip(standardised(high, (1, 2)), 0, 1)
            case "writes probes":
                low *= 2
            case "writes through the flag":
                ctypes.memset(low.ctypes.data, 0, 4)
            case "batch mean":
                return (high + high.mean(axis=0)) / 2
            case "needs two" if len(low) == 1:
                raise Unsupported("too few")
            case "sorts":
                return high[np.argsort(flatten(high).sum(axis=1))]
            case "learns on itself":
                return high * self._memory.get("mean", 1)
            case "learns in its module":
                return high * LEFT_IN_MODULE["mean"]
        return high


@attrs.frozen
class Projector:
    fault: str = ""
    keep: int = 2

    default_grid: ClassVar = {"keep": [1, 3, 500]}

    def fit(self, train, rng):
        if self.keep > 100:
            raise Unsupported("too many")
        return {"axes": flatten(resize(train.low, (4, 4)))[: self.keep]}

    @classmethod
    def fit_grid(cls, settings, train, rng):
        fault = settings[0].fault
        if fault == "sorted grid":
            settings = sorted(settings, key=lambda setting: setting.keep)
        for setting in settings[: -1 if fault == "short grid" else None]:
            if setting.keep > 100 and fault != "never refuses":
                yield Unsupported("too many")
            else:
                state = attrs.evolve(setting, keep=min(setting.keep, 100)).fit(train, rng)
                yield {"axes": state["axes"] * (2 if fault == "other states" else 1)}

    def project_low(self, state, low):
        return flatten(resize(low, (4, 4))) @ state["axes"].T

    def project_high(self, state, high):
        features = self.project_low(state, high)
        return features - features.mean(axis=0) if self.fault == "centres gallery" else features


@attrs.frozen
class Matcher:
    fault: str = ""

    def enrol(self, state, images):
        rows = flatten(images if self.fault == "one size" else resize(images, (4, 4)))
        ok = rows.std(axis=1) > 1e-3
        return Templates(np.where(ok[:, None], rows, np.nan), ok & (self.fault != "enrols nothing"))

    def compare(self, state, probes, gallery):
        scores = probes @ gallery.T
        if self.fault == "transposed":
            return scores.T
        return scores / scores.sum(axis=1, keepdims=True) if self.fault == "cohort" else scores


@pytest.fixture(autouse=True)
def faulty_plugin(monkeypatch):
    offers = tuple(
        Offer(cls.__name__.lower(), "faulty", cls.__name__.lower(), cls)
        for cls in (Synthesizer, Projector, Matcher)
    )
    monkeypatch.setattr("crossres.methods.resolve.discover", lambda: Registry(offers, {}))


def failures(name, fault):
    outcomes = run_checks({"name": name, "fault": fault}, 8, 16)
    return {outcome.check: outcome.detail for outcome in outcomes if outcome.status == "failed"}


def command(*arguments):
    return CliRunner().invoke(check, arguments)


@pytest.mark.parametrize(
    ("name", "fault", "checks", "words"),
    [
        ("synthesizer", "shape", "outputs", "returned shape"),
        ("synthesizer", "square", "outputs", "returned shape"),
        ("synthesizer", "drops colour", "outputs", "returned shape"),
        ("synthesizer", "range", "outputs", "must lie in 0..1"),
        ("synthesizer", "nan", "outputs", "NaN"),
        ("synthesizer", "object in state", "outputs", "'model'"),
        ("synthesizer", "exits", "outputs", "test_checks.py:"),
        ("synthesizer", "contrast", "flat", "NaN"),
        ("synthesizer", "writes training", "inputs outputs", "fit writes"),
        ("synthesizer", "writes probes", "inputs outputs", "synthesize writes"),
        ("synthesizer", "writes through the flag", "inputs", "synthesize writes"),
        ("synthesizer", "unseeded", "repeatable", "second run"),
        ("synthesizer", "batch mean", "batch", "smaller batch"),
        ("synthesizer", "needs two", "batch", "too few"),
        ("synthesizer", "sorts", "order batch", "another order"),
        ("synthesizer", "learns on itself", "saving", "after loading"),
        ("synthesizer", "learns in its module", "saving", "after loading"),
        ("synthesizer", "declines", "supported", "nothing was checked"),
        ("projector", "centres gallery", "batch", "project_high changed"),
        ("projector", "other states", "grid", "project_low changed"),
        ("projector", "sorted grid", "grid", "fit_grid"),
        ("projector", "short grid", "grid", "shorter"),
        ("projector", "never refuses", "grid", "Unsupported"),
        ("matcher", "transposed", "outputs", "returned shape"),
        ("matcher", "cohort", "batch", "compare changed"),
        ("matcher", "one size", "sizes", "ValueError"),
        ("matcher", "enrols nothing", "supported", "nothing was checked"),
    ],
)
def test_a_fault_fails_its_check(name, fault, checks, words):
    found = failures(name, fault)
    assert set(found) == set(checks.split())
    assert words in found[checks.split()[0]]


@pytest.mark.parametrize("name", ["synthesizer", "projector", "matcher"])
def test_without_a_fault_everything_passes(name):
    assert {outcome.status for outcome in run_checks(name, 8, 16)} == {"passed"}


def test_declining_colour_is_shown_but_allowed():
    result = command("synthesizer", "--set", "fault=grey only")
    assert result.exit_code == 0
    assert "skipped outputs    colour     unsupported: no colour" in result.output


def test_a_method_is_checked_at_sizes_that_it_supports():
    method = {"name": "synthesizer", "fault": "thrice only"}
    with pytest.raises(AssertionError, match="the factor must be 3"):
        assert_conforms(method)
    assert_conforms(method, size=8, high_size=24)


def test_the_command_fails_with_status_one():
    error = command("synthesizer", "--set", "fault=unseeded").exception
    assert isinstance(error, ContractError)
    assert (error.exit_status, str(error)) == (1, "synthesizer failed these checks: repeatable")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["synthesiser"], "Did you mean 'synthesizer'"),
        (["projector", "--set", "keep=many"], "must be a whole number"),
        (["projector", "--set", "keep"], "key=value"),
        (["projector", "--set", "keep=1", "--set", "keep=2"], "twice"),
        (["projector", "--set", "name=matcher"], "cannot set name"),
        (["projector", "--size", "0"], "size is 0"),
        (["projector", "--high-size", "100000"], "<= 256"),
    ],
)
def test_wrong_usage_is_explained(arguments, words):
    error = command(*arguments).exception
    assert isinstance(error, ConfigError)
    assert words in str(error)


def test_settings_are_toml_or_plain_text():
    typed = ["a=2", "b = 0.5", "c=true", "d=[1, 2]", "e=nets/x=1.onnx", "f='7'", "g={name='lbp'}"]
    wanted = [2, 0.5, True, [1, 2], "nets/x=1.onnx", "7", {"name": "lbp"}]
    assert parse_settings(typed) == dict(zip("abcdefg", wanted, strict=True))


def test_the_helper_does_not_import_pytest():
    code = "import sys, crossres.testing; sys.exit('pytest' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def crash(self, *arguments):
    raise RuntimeError("it crashed")


def through_a_shared_buffer(self, state, low):
    LEFT_IN_MODULE["buffer"] = low
    time.sleep(0.005)
    return Projector.project_low(self, state, LEFT_IN_MODULE["buffer"])


def for_one_size(self, state, low):
    return flatten(low)[:, :64].reshape(len(low), 4, 16).mean(axis=1) @ state["axes"][:, :16].T


@pytest.mark.parametrize(
    ("members", "checks", "words"),
    [
        ({"weigh": crash}, "outputs", "it crashed"),
        ({"weigh": lambda _, state, probes: np.zeros(len(probes))}, "outputs", "not above 0"),
        ({"weigh": lambda _, state, p: np.full(len(p), len(p))}, "batch", "weigh changed"),
        ({"weigh": 2.0}, "members", "must be a method"),
        ({"features": crash}, "outputs", "it crashed"),
        ({"any_size": True, "project_low": for_one_size}, "any_size", "ValueError"),
        ({"any_size": "no"}, "members", "True or False"),
        ({"thread_safe": True, "project_low": through_a_shared_buffer}, "threads", "thread_safe"),
        ({"frame": "arcfase"}, "members", "frame is 'arcfase'"),
        ({"frame": 112}, "members", "frame is 112"),
        ({"frame": property(lambda self: self.typo)}, "members", "typo"),
        ({"train_on": "galery"}, "members", "train_on is 'galery'"),
        ({"needs_training": crash}, "members", "it crashed"),
        ({"needs_training": lambda *_: None}, "members", "True or False"),
        ({"default_grid": {"kepe": [1]}}, "members", "Did you mean 'keep'"),
        ({"default_grid": {"keep": ["many"]}}, "members", "whole number"),
        ({"default_grid": {"keep": 3}}, "members", "a list of values"),
        ({"prepare": lambda _: ["gone.onnx"]}, "members", "gone.onnx, which does not exist"),
        ({"fit": lambda _, high, subjects, rng: {}}, "members", r"fit must take (train, rng)"),
        ({"thresholds": lambda *_: {"16": 0.5}}, "outputs", "a score for each of some sizes"),
        ({"adapt": lambda *_: None}, "outputs", "not a mapping"),
        ({"two_people_below": "low"}, "members", "must be a score"),
        ({"device": "the GPU"}, "members", "device is 'the GPU'"),
        ({"runs_programs": "False"}, "members", "True or False"),
        ({"title": 3}, "members", "must be text"),
        ({"citation": "Lee et al., 2020"}, "members", "BibTeX"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, dict) else "",
)
def test_a_faulty_optional_member_fails_its_check(members, checks, words):
    method = attrs.frozen(slots=False)(type("Faulty", (Projector,), members))
    found = {f.check: f.detail for f in run_checks(method(), 8, 16) if f.status == "failed"}
    assert set(found) == {checks}
    assert words in found[checks]


def test_sound_optional_members_pass():
    members = {"any_size": True, "thread_safe": True, "frame": "arcface", "train_on": "gallery"}
    members |= {"weigh": lambda _, state, probes: 1 + probes[:, 0] ** 2, "title": "Sound"}
    findings = list(run_checks(attrs.frozen(type("Sound", (Projector,), members))(), 8, 16))
    assert {found.status for found in findings} == {"passed"}
    assert {"members", "any_size", "threads"} <= {found.check for found in findings}
