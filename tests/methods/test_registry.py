import sys

import pytest

from crossres import ConfigError
from crossres.methods.registry import discover
from crossres.methods.resolve import resolve

PLAIN = """
@attrs.frozen
class Plain:
    def synthesize(self, state, low, shape):
        return enlarge(low, shape)
"""


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("raise RuntimeError('no licence')", "no licence"),
        ("import sys; sys.exit(3)", "SystemExit"),
        ("def (", "SyntaxError"),
        ("@crossres.hookimpl\ndef crossres_synthesisers(): return {}", "crossres_synthesisers"),
        ("@crossres.hookimpl\ndef crossres_matchers(): return ['a']", "must return a mapping"),
        ("def crossres_matchers(): return {}", "no hook marked"),
    ],
)
def test_a_broken_plugin_is_named_and_stops_nothing(add_plugin, source, cause):
    add_plugin("faulty", source)
    add_plugin("sound", PLAIN, synthesizers="{'plain': Plain}")
    assert cause in discover().broken["faulty"]
    assert resolve("plain", "synthesizer").plugin == "sound"
    with pytest.raises(ConfigError, match="'faulty' is broken"):
        resolve("whatever", "synthesizer")


def test_a_class_named_by_a_string_is_imported_only_when_chosen(add_plugin):
    add_plugin("lazy", "", synthesizers="{'late': 'no_such_module:Late', 'z': 'this:Nothing'}")
    assert [offer.plugin for offer in discover().named("late")] == ["lazy"]
    assert "this" not in sys.modules
    with pytest.raises(ConfigError, match=r"'lazy' cannot load 'late'.*no_such_module"):
        resolve("late", "synthesizer")


def test_a_class_that_is_no_method_is_named(add_plugin):
    source = "class Bare: pass\n@attrs.frozen\nclass Odd:\n    size: 'Unknown' = 1"
    add_plugin("odd", source, synthesizers="{'bare': Bare, 'odd': Odd}")
    for name, cause in (("bare", "attrs.frozen"), ("odd", "Unknown")):
        with pytest.raises(ConfigError, match=f"plugin 'odd'.*{cause}"):
            resolve(name, "synthesizer")


def test_two_plugins_with_one_name_need_the_plugin_named(add_plugin):
    add_plugin("rival", PLAIN, synthesizers="{'lanczos': Plain}")
    with pytest.raises(ConfigError, match="'baselines:lanczos' or 'rival:lanczos'"):
        resolve("lanczos", "synthesizer")
    assert resolve("rival:lanczos", "synthesizer").plugin == "rival"


def test_a_name_of_another_kind_says_so():
    with pytest.raises(ConfigError, match="'srcca' is a projector, not a synthesizer"):
        resolve("srcca", "synthesizer")
