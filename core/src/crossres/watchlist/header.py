"""What a model file says about itself."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

import attrs

from crossres.errors import ConfigError
from crossres.methods.method import Method
from crossres.methods.registry import ON_THE_SPOT
from crossres.methods.resolve import prepare, resolve
from crossres.methods.structure import Opaque, leaves
from crossres.recognition.builder import Builder
from crossres.recognition.reader import Setup
from crossres.recognition.recognizer import Recognizer, View
from crossres.storage.digest import file_digest


@attrs.frozen
class SavedMethod:
    """One method of a model.

    Attributes
    ----------
    table
        Its registered name, never an import path, and every parameter.
    files
        The hashes of the outside files that it depends on, or None if nobody recorded them.
    train_on
        The pictures that the user asked it to learn from.
    """

    kind: Literal["synthesizer", "projector", "matcher", "aligner"]
    table: dict[str, Any]
    files: tuple[str, ...] | None
    train_on: str | None = None

    @property
    def name(self) -> str:
        """Its name, without its plugin's."""
        return str(self.table.get("name")).rpartition(":")[2]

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

    def changed_files(self, method: Method) -> list[Path] | None:
        """Ready the method built from this table, and return its new files if any has changed."""
        if self.files is None:
            return None
        now = {file: file_digest(file) if file.exists() else "" for file in prepare(method)}
        if set(now.values()) == set(self.files):
            return None
        return [file for file in now if now[file] not in self.files] or list(now)


@attrs.frozen(kw_only=True)
class Header(Setup):
    """The description of a model. docs/formats.md explains each key."""

    methods: tuple[SavedMethod, ...]
    aligner: SavedMethod | None
    gallery: Literal["sharp", "small"]
    learned_from_gallery: bool
    first_format: bool = False
    successor: dict[str, Any] | None = None

    def __attrs_post_init__(self) -> None:
        kinds = [method.kind for method in self.methods]
        if kinds not in (["synthesizer"], ["synthesizer", "matcher"], ["matcher"], ["projector"]):
            raise ValueError(f"its methods are of the kinds {kinds}, which make no recognizer")

    @classmethod
    def of(cls, builder: Builder, recognizer: Recognizer) -> Self:
        """Describe the model that a builder has just fitted."""
        setup, aligner = builder.setup, builder.aligner
        return cls(
            **{field.name: getattr(setup, field.name) for field in attrs.fields(Setup)},
            methods=tuple(map(SavedMethod.of, recognizer.methods)),
            aligner=SavedMethod.of(aligner) if aligner else None,
            gallery="small" if recognizer.gallery.view is View.SMALL else "sharp",
            learned_from_gallery=builder.learns_gallery(recognizer),
        )

    @property
    def description(self) -> str:
        """Its methods and the size of its probes, in words."""
        names = " with ".join(method.name for method in self.methods)
        return f"{names} for {f'{self.low[0]} px probes' if self.low else 'probes of any size'}"


def programs_in(method: Method) -> list[Method]:
    """Return those that name a program or code to run, of a method and all inside it."""
    inner = [found for other in method.inner for found in programs_in(other)]
    return [method, *inner] if method.can.runs_programs else inner


def refuse_programs(method: Method) -> None:
    """Raise `ConfigError` if a method would run a program."""
    for found in programs_in(method):
        raise ConfigError(
            f"this model would run a program: {json.dumps(found.as_table())}. If you trust "
            "it, pass --allow-programs (allow_programs=True in Python)."
        )
