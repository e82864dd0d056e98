"""What a user asks to have fitted: a method's table, its grid, and the matcher that follows it."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import attrs

from crossres.methods.method import Method
from crossres.methods.structure import unstructure
from crossres.recognition.recognizer import Recognizer

TrainOn: TypeAlias = Literal["gallery", "training", "both"]

_TITLES = {
    "hr": "High resolution",
    "original": "Small probe as it is",
    "bicubic-matched": "Bicubic, matched gallery",
}


@attrs.frozen
class Options:
    """The keys of a method's table that belong to the harness."""

    label: str | None = None
    title: str | None = None
    train_on: TrainOn | None = None
    grid: dict[str, list[Any]] | None = None
    select: Literal["validation", "oracle"] = "validation"
    gallery: Literal["high", "matched"] = "high"
    watchlist: bool = False


class Point(NamedTuple):
    """One setting of a search.

    Attributes
    ----------
    values
        The searched parameters that it sets.
    plain
        Whether it takes nothing from a method's default grid, and so keeps the method's defaults.
    """

    values: Mapping[str, Any]
    plain: bool = True


@attrs.frozen(eq=False)
class Listed:
    """One table of ``[[synthesizers]]``, ``[[projectors]]``, ``[[matchers]]`` or ``[[imported]]``.

    Attributes
    ----------
    table
        That table, with every default filled in.
    settings
        Its recognizer at each of `points`. One that does not compare is followed by each matcher.
    points
        Those of `grid`, in the order of `itertools.product`, and then any plain ones.
    """

    label: str
    table: Mapping[str, Any]
    settings: tuple[Recognizer, ...]
    grid: Mapping[str, list[Any]] = attrs.field(factory=dict)
    options: Options = attrs.field(factory=Options)
    points: tuple[Point, ...] = (Point({}),)
    control: bool = False

    @property
    def title(self) -> str:
        """Its name in a paper: the user's, or the method's own unless the user labelled it."""
        methods = self.settings[0].methods
        own = methods[0].can.title if methods and methods[0].name == self.label else ""
        return self.options.title or _TITLES.get(self.label) or own

    @property
    def methods(self) -> list[Method]:
        """The methods of all its settings."""
        return [method for setting in self.settings for method in setting.methods]

    def as_table(self) -> dict[str, Any]:
        """Return `table`."""
        return dict(self.table)


@attrs.frozen(eq=False)
class Contender:
    """A row of the tables, joined to its matcher if it needs one.

    Attributes
    ----------
    settings, points
        Its recognizer at each point of its search, as in `Listed`.
    selection
        How one of them is chosen: ``validation``, ``oracle``, or empty if there is no choice.
    """

    listed: Listed
    matcher: str
    settings: Sequence[Recognizer]
    points: Sequence[Point]
    grid: Mapping[str, list[Any]]
    selection: str

    @classmethod
    def alone(cls, listed: Listed, matcher: str = "") -> Self:
        """Return a row that no matcher follows. `matcher` labels one that it is built on."""
        return cls(
            listed,
            matcher,
            listed.settings,
            listed.points,
            listed.grid,
            listed.options.select if listed.grid else "",
        )

    @classmethod
    def joined(cls, listed: Listed, matcher: Listed) -> Self:
        """Return a row with a matcher after it."""
        settings = [one.then(other) for one in listed.settings for other in matcher.settings]
        points = [
            Point(_both(one.values, other.values), one.plain and other.plain)
            for one in listed.points
            for other in matcher.points
        ]
        selection = next((part.options.select for part in (listed, matcher) if part.grid), "")
        return cls(
            listed, matcher.label, settings, points, _both(listed.grid, matcher.grid), selection
        )

    def chosen(self, index: int) -> dict[str, Any]:
        """Return the values of the parameters in one of its settings."""
        values = self.points[index].values
        return {key: unstructure(values.get(key, "default")) for key in self.grid}


def _both(own: Mapping[str, Any], matchers: Mapping[str, Any]) -> dict[str, Any]:
    """Join a row's parameters with those of its matcher."""
    return {**own, **{f"matcher.{key}": value for key, value in matchers.items()}}
