"""What a model file says about itself."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, Self

import attrs

from crossres.data.limits import MAX_SIDE
from crossres.degradation import Degradation
from crossres.errors import ConfigError, Unavailable
from crossres.methods.checked import Method
from crossres.methods.registry import ON_THE_SPOT
from crossres.methods.resolve import prepare, resolve
from crossres.methods.structure import Opaque, leaves
from crossres.params import number
from crossres.saved.calibration import Calibration
from crossres.storage.digest import file_digest


def _with_order(table: dict[str, Any]) -> dict[str, Any]:
    """Migrate a model that was saved when the preset ``adaface`` stood for BGR."""
    own = {key: _with_order(v) if isinstance(v, dict) else v for key, v in table.items()}
    unset = own.get("preset") == "adaface" and own.get("order", "") is None
    return own | {"order": "bgr"} if unset else own


@attrs.frozen
class SavedMethod:
    """One method of a model.

    Attributes
    ----------
    table
        Its registered name, never an import path, and every parameter.
    files
        The hashes of the outside files that it depends on.
    train_on
        The pictures that the user asked it to learn from.
    """

    kind: Literal["synthesizer", "projector", "matcher", "aligner"]
    table: dict[str, Any] = attrs.field(converter=_with_order)
    files: tuple[str, ...]
    train_on: str | None = None

    @classmethod
    def of(cls, method: Method) -> Self:
        """Ready a method for work, and describe it."""
        files = tuple(map(file_digest, prepare(method)))
        return cls(method.kind, method.as_table(), files, method.asked_train_on)  # type: ignore[arg-type]

    def build(self, instances: Sequence[object], *, allow_programs: bool) -> Method:
        """Return the method. One that no table describes must be among `instances`.

        Giving an instance is consent for that method alone to run a program.
        """
        name = str(self.table.get("name"))
        for instance in instances:
            with suppress(ConfigError):  # It is of another kind.
                given: Method = resolve(instance, self.kind)
                if json.loads(json.dumps(given.as_table())) == self.table:
                    return attrs.evolve(given, asked_train_on=self.train_on)
        texts = [value for value in leaves(self.table) if isinstance(value, str)]
        if any(text.startswith(f"{ON_THE_SPOT}:") or Opaque.resembles(text) for text in texts):
            raise ConfigError(
                f"{name} was made in Python, so no file can hold it. Load this model with "
                "crossres.load(path, methods=[instance]), giving an instance with the parameters "
                f"{json.dumps(self.table)}; or install the method as a plugin"
            )
        built: Method = resolve(self.table, self.kind)
        if not allow_programs:
            refuse_programs(built)
        return attrs.evolve(built, asked_train_on=self.train_on)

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
    """The description of a model. docs/formats.md explains each key."""

    methods: tuple[SavedMethod, ...]
    aligner: SavedMethod | None
    gallery: Literal["sharp", "small"]
    low: tuple[int, int] | None = number(attrs.NOTHING, at_least=1, at_most=MAX_SIDE)
    high: tuple[int, int] = number(attrs.NOTHING, at_least=1, at_most=MAX_SIDE)
    high_is_set: bool
    channels: int
    frame: Literal["dlib", "arcface"] | None
    degradation: Degradation
    seed: int
    learned_from_gallery: bool
    subjects: tuple[str, ...]
    calibration: Calibration | None

    def __attrs_post_init__(self) -> None:
        if self.channels not in (1, 3):
            raise ValueError(f"channels is {self.channels}; it must be 1 or 3")
        kinds = [method.kind for method in self.methods]
        if kinds not in (["synthesizer"], ["synthesizer", "matcher"], ["matcher"], ["projector"]):
            raise ValueError(f"its methods are of the kinds {kinds}, which make no recognizer")
        if not (kinds != ["synthesizer"]) == bool(self.calibration) == bool(self.subjects):
            raise ValueError("matcher, subjects and calibration must be present together")


def refuse_programs(method: Method) -> None:
    """Raise `ConfigError` if a method, or one inside it, names a program or code to run."""
    if getattr(method.instance, "runs_programs", False):
        raise ConfigError(
            f"this model would run a program: {json.dumps(method.as_table())}. If you trust "
            "it, pass --allow-programs (allow_programs=True in Python)."
        )
    for inner in method.inner:
        refuse_programs(inner)
