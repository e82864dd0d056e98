"""The top of the page: who was found, and who appears when."""

from collections.abc import Sequence
from typing import NamedTuple

from crossres.watchlist.sightings import Sighting


class Card(NamedTuple):
    """One face or track on the page.

    Attributes
    ----------
    key
        What its verdicts are kept under. It is the same whenever the same search is made.
    sha256
        That of its file, or of its folder's first frame.
    """

    number: int
    sighting: Sighting
    key: str
    sha256: str


class Timeline(NamedTuple):
    """One video's tracks, with a row for each person who matched. The others' row has no name."""

    video: str
    seconds: float
    rows: dict[str, list[Card]]


def by_person(cards: Sequence[Card]) -> dict[str, list[Card]]:
    """Return the matches of each person, by name."""
    found: dict[str, list[Card]] = {}
    for card in cards:
        if subject := card.sighting.subject:
            found.setdefault(subject, []).append(card)
    return dict(sorted(found.items()))


def timelines(cards: Sequence[Card]) -> list[Timeline]:
    """Return one for each video, up to the end of its last track. People come as they appear."""
    by_video: dict[str, list[Card]] = {}
    for card in sorted(cards, key=lambda c: (not c.sighting.subject, c.sighting.start or 0)):
        if card.sighting.start is not None:
            by_video.setdefault(str(card.sighting.probe), []).append(card)
    found = []
    for video, tracks in sorted(by_video.items()):
        rows: dict[str, list[Card]] = {}
        for card in tracks:
            rows.setdefault(card.sighting.subject or "", []).append(card)
        found.append(Timeline(video, max(card.sighting.end or 0 for card in tracks) or 1, rows))
    return found
