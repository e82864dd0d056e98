from types import SimpleNamespace

import numpy as np
import pytest

from crossres import ContractError, Training
from crossres.methods.checked import CheckedMatcher, CheckedProjector, CheckedSynthesizer

LOW = np.random.default_rng(0).random((3, 4, 4, 1), dtype=np.float32)
RNG = np.random.default_rng(0)


def wrapped(wrapper, **steps):
    return wrapper("theirs", "method", SimpleNamespace(**steps))


@pytest.mark.parametrize(
    ("output", "complaint"),
    [
        (np.zeros((3, 8, 8)), "shape"),
        (np.zeros((2, 8, 8, 1)), "shape"),
        (np.full((3, 8, 8, 1), 255.0), "must lie in 0..1"),
        (np.full((3, 8, 8, 1), np.nan), "NaN"),
        (None, "NoneType"),
    ],
)
def test_bad_pictures_are_blamed_on_the_plugin(output, complaint):
    method = wrapped(CheckedSynthesizer, synthesize=lambda *_: output)
    with pytest.raises(ContractError, match=f"method.synthesize of plugin 'theirs'.*{complaint}"):
        method.synthesize({}, LOW, (8, 8))


@pytest.mark.parametrize("state", [None, {"a": object()}, {"a": [np.inf]}, {1: [0]}])
def test_a_state_holds_only_named_finite_arrays(state):
    method = wrapped(CheckedSynthesizer, fit=lambda *_: state)
    with pytest.raises(ContractError, match=r"method\.fit"):
        method.fit(Training(LOW, LOW, np.arange(3), np.ones(3, bool)), RNG)


def test_a_plugin_cannot_change_or_see_beyond_its_input():
    seen = []
    method = wrapped(CheckedSynthesizer, synthesize=lambda _, low, __: seen.append(low) or low)
    method.synthesize({}, LOW[:1], (4, 4))
    assert not seen[0].flags.writeable
    assert not np.shares_memory(seen[0], LOW)
    assert len(seen[0].base) == 1


def test_nan_is_allowed_only_in_templates_that_failed():
    values = np.array([[1.0], [np.nan], [2.0]])
    honest = wrapped(CheckedMatcher, enrol=lambda *_: (values, np.isfinite(values[:, 0])))
    assert honest.enrol({}, LOW).ok.tolist() == [True, False, True]
    with pytest.raises(ContractError, match="NaN"):
        wrapped(CheckedMatcher, enrol=lambda *_: (values, np.ones(3, bool))).enrol({}, LOW)


def test_a_nan_score_is_an_error():
    method = wrapped(CheckedMatcher, compare=lambda *_: np.full((1, 1), np.nan))
    with pytest.raises(ContractError, match=r"compare.*NaN"):
        method.compare({}, np.ones((1, 2)), np.ones((1, 2)))


def test_both_projections_share_one_space():
    with pytest.raises(ContractError, match="2 features, but project_high 3"):
        wrapped(CheckedProjector).compare({}, np.ones((1, 2)), np.ones((1, 3)))
