"""The roll of a watchlist: one card for each picture, which depends on that picture alone."""

import hashlib
from collections import ChainMap
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple, Self

import attrs
import numpy as np

from crossres.errors import ContractError, InputError
from crossres.numerics.pixels import Array, Rows
from crossres.recognition.builder import number_people
from crossres.recognition.gallery import Gallery

Column = Literal["template", "signature"]

PORTRAIT = "portrait"
"""The role of a picture that is only shown, because nobody could be enrolled from it again."""


def key_of(content: bytes) -> str:
    """Return the name under which a model keeps some content. It is a checksum too."""
    return hashlib.sha256(content).hexdigest()[:32]


class Card(NamedTuple):
    """All that a model holds of one picture. Whatever it lacks is empty.

    Attributes
    ----------
    role
        ``gallery``, ``distractor``, ``train`` or `PORTRAIT`.
    picture, place
        The key of the kept picture, and where the face lies in it.
    template
        The key of what probes are compared with.
    signature
        The matcher's own template of the sharp face, by which labels are checked.
    key
        A hash of all the rest.
    """

    subject: str
    role: str
    picture: str = ""
    place: str = ""
    template: str = ""
    signature: bytes = b""
    key: str = ""

    def sealed(self) -> "Card":
        """Return the card with the key of its content."""
        return Card(*self[:6], self.checksum())

    def checksum(self) -> str:
        """Hash all but its key."""
        return key_of("\0".join(self[:5]).encode(errors="backslashreplace") + self.signature)


@attrs.frozen
class ArrayKind:
    """The type and the shape of the arrays in one column of the cards."""

    dtype: str
    shape: tuple[int, ...]

    def __attrs_post_init__(self) -> None:
        if min(self.shape, default=1) < 1:
            raise ValueError(f"shape is {self.shape}; it must hold something")
        if np.dtype(self.dtype).kind not in "biuf":
            raise ValueError(f"dtype is {self.dtype!r}; it must be a type of numbers")

    @property
    def size(self) -> int:
        """The bytes of one array."""
        return np.dtype(self.dtype).itemsize * int(np.prod(self.shape))


@attrs.frozen(eq=False, slots=False)
class Roll:
    """Some cards, their pictures and templates by key, and the kind of array in each column."""

    cards: Sequence[Card] = ()
    pictures: Mapping[str, bytes] = attrs.Factory(dict)
    templates: Mapping[str, bytes] = attrs.Factory(dict)
    kinds: Mapping[str, ArrayKind] = attrs.Factory(dict)

    @cached_property
    def _people(self) -> tuple[list[str], Rows]:
        roles = ["train" if card.role == PORTRAIT else card.role for card in self.cards]
        return number_people([card.subject for card in self.cards], roles)

    @property
    def subjects(self) -> list[str]:
        """The name of each person of the gallery. The distractors come last, and have none."""
        return self._people[0]

    @property
    def owners(self) -> Rows:
        """The number of each card's person, or -1 if it is not of the gallery."""
        return self._people[1]

    @cached_property
    def named(self) -> list[str]:
        """The people who can be matched."""
        return list(filter(None, self.subjects))

    @property
    def face_rows(self) -> list[int]:
        """The cards that stand for a builder's faces, in order: all but the portraits."""
        return [row for row, card in enumerate(self.cards) if card.role != PORTRAIT]

    @property
    def has_pictures(self) -> bool:
        """Whether everyone could be enrolled again from the pictures that it keeps."""
        return bool(self.cards) and all(card.picture for card in self.cards)

    def arrays(self, column: Column, rows: Sequence[int]) -> Array:
        """Return one column of some cards that have it."""
        kind, cards = self.kinds.get(column, ArrayKind("f4", (1,))), [self.cards[r] for r in rows]
        if column == "template":
            parts = [self.templates[card.template] for card in cards]
        else:
            parts = [card.signature for card in cards]
        if set(map(len, parts)) - {kind.size}:
            raise InputError(f"the model is damaged: its {column}s are not of the shape it states")
        return (
            np.fromiter(parts, f"V{kind.size}", len(parts))
            .view(kind.dtype)
            .reshape(-1, *kind.shape)
        )

    def gallery(self, column: Column = "template") -> Gallery:
        """Return one column of the gallery's cards, by person."""
        has = np.array([bool(getattr(card, column)) for card in self.cards], bool)
        rows = np.flatnonzero(has & (self.owners >= 0))
        rows = rows[np.argsort(self.owners[rows], kind="stable")]
        return Gallery(self.arrays(column, rows.tolist()), self.owners[rows], len(self.subjects))

    def first_templates(self, people: int) -> Array:
        """Return the first template of each of the first so many named people."""
        rows: dict[int, int] = {}
        wanted = (self.owners >= 0) & (self.owners < min(people, len(self.named)))
        for row in np.flatnonzero(wanted).tolist():
            if self.cards[row].template:
                rows.setdefault(int(self.owners[row]), row)
        return self.arrays("template", [rows[person] for person in sorted(rows)])

    def portraits(self, subjects: Collection[str]) -> dict[str, Card]:
        """Return the first card of each of some people that has a picture."""
        cards: dict[str, Card] = {}
        for card in self.cards:
            if card.subject in subjects and card.picture and card.role in ("gallery", PORTRAIT):
                cards.setdefault(card.subject, card)
        return cards

    def with_signatures(self, arrays: Mapping[int, Array]) -> Self:
        """Return the roll with the signatures of some rows, and no others."""
        cards = [
            card._replace(signature=arrays[row].tobytes() if row in arrays else b"").sealed()
            for row, card in enumerate(self.cards)
        ]
        return attrs.evolve(self, cards=cards, kinds=self._kinds_with("signature", arrays))

    def with_templates(self, arrays: Mapping[int, Array]) -> Self:
        """Return the roll with the templates of some rows, and no others."""
        contents = {row: array.tobytes() for row, array in arrays.items()}
        keys = {row: key_of(content) for row, content in contents.items()}
        cards = [
            c._replace(template=keys.get(row, "")).sealed() for row, c in enumerate(self.cards)
        ]
        templates = {keys[row]: content for row, content in contents.items()}
        return type(self)(cards, self.pictures, templates, self._kinds_with("template", arrays))

    def without(self, subjects: Collection[str]) -> Self:
        """Return the roll without any card of some people."""
        cards = [card for card in self.cards if card.subject not in subjects]
        return self if len(cards) == len(self.cards) else attrs.evolve(self, cards=cards)

    def plus(self, other: Self) -> Self:
        """Return the roll with another's cards after its own."""
        for column in self.kinds.keys() & other.kinds.keys():
            if self.kinds[column] != other.kinds[column]:
                raise ContractError(f"the new {column}s are of another shape; fit the model again")
        if not other.cards:
            return self
        return type(self)(
            [*self.cards, *other.cards],
            _either(other.pictures, self.pictures),
            _either(other.templates, self.templates),
            {**other.kinds, **self.kinds},
        )

    def _kinds_with(self, column: Column, arrays: Mapping[int, Array]) -> dict[str, ArrayKind]:
        kinds = {name: kind for name, kind in self.kinds.items() if name != column}
        if (one := next(iter(arrays.values()), None)) is not None:
            kinds[column] = ArrayKind(one.dtype.str, one.shape)
        return kinds


def _either(new: Mapping[str, bytes], old: Mapping[str, bytes]) -> Mapping[str, bytes]:
    """Join two mappings without reading them, and without nesting deeper with each change."""
    if isinstance(old, ChainMap):
        return ChainMap({**old.maps[0], **new}, *old.maps[1:])
    return ChainMap(dict(new), old)  # type: ignore[arg-type]
