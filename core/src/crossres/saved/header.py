"""What a model file says about itself."""

import json
from typing import Any, Literal

import attrs

from crossres.data.limits import MAX_SIDE
from crossres.degradation import Degradation
from crossres.errors import ConfigError, Unavailable
from crossres.methods.checked import Method
from crossres.methods.resolve import prepare
from crossres.params import number
from crossres.saved.calibration import Calibration
from crossres.storage.digest import file_digest


@attrs.frozen
class Part:
    """A method or matcher.

    Attributes
    ----------
    table
        Its registered name, never an import path, and every parameter.
    files
        The hashes of the outside files that it depends on.
    """

    table: dict[str, Any]
    files: tuple[str, ...]

    @classmethod
    def of(cls, method: Method) -> "Part":
        """Ready a method for work, and describe it."""
        return cls(method.as_table(), tuple(map(file_digest, prepare(method))))

    def verify(self, method: Method) -> None:
        """Ready the method built from this table, whose files must be as they were."""
        files = prepare(method)
        changed = [
            str(file)
            for file in files
            if not (file.is_file() or file.is_dir()) or file_digest(file) not in self.files
        ]
        if changed or len(files) != len(self.files):
            raise Unavailable(
                f"{method.name}'s files changed after this model was fitted: "
                f"{', '.join(changed or map(str, files))}. Restore them, or fit the model again."
            )


@attrs.frozen(kw_only=True)
class Header:
    """The description of a model. ``docs/saved-models.md`` explains each key."""

    kind: Literal["synthesizer", "projector"]
    method: Part
    matcher: Part | None
    low: tuple[int, int] = number(attrs.NOTHING, at_least=1, at_most=MAX_SIDE)
    high: tuple[int, int] = number(attrs.NOTHING, at_least=1, at_most=MAX_SIDE)
    channels: int
    align: bool
    degradation: Degradation
    seed: int
    subjects: tuple[str, ...]
    calibration: Calibration | None

    def __attrs_post_init__(self) -> None:
        if self.channels not in (1, 3):
            raise ValueError(f"channels is {self.channels}; it must be 1 or 3")
        if self.kind == "projector" and self.matcher:
            raise ValueError("a projector has no matcher")
        searches = self.kind == "projector" or self.matcher is not None
        if not searches == bool(self.calibration) == bool(self.subjects):
            raise ValueError("matcher, subjects and calibration must be present together")


def refuse_programs(method: Method | None) -> None:
    """Raise `ConfigError` if a method, or a matcher inside it, names a program to run."""
    while method:
        if getattr(method.instance, "runs_programs", False):
            raise ConfigError(
                f"this model would run a program: {json.dumps(method.as_table())}. If you trust "
                "it, pass --allow-programs (allow_programs=True in Python)."
            )
        method = method.inner_matcher
