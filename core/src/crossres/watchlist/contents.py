"""All that a model's file holds, before any of its methods is built."""

from collections.abc import Mapping

import attrs

from crossres.numerics.pixels import State
from crossres.recognition.calibration.strangers import Strangers
from crossres.recognition.calibration.thresholds import Calibration
from crossres.watchlist.header import Header
from crossres.watchlist.roll import Roll

VERSION = 3


@attrs.frozen(eq=False)
class Contents:
    """A model as data.

    Attributes
    ----------
    states
        What each kind of method has learned.
    calibration
        None if the model only synthesizes.
    strangers
        The templates with which a change measures the thresholds again.
    version, writer
        The format of the file that it was read from, and the crossres that wrote that file.
    """

    header: Header
    states: Mapping[str, State]
    roll: Roll = attrs.Factory(Roll)
    calibration: Calibration | None = None
    strangers: Strangers = attrs.Factory(Strangers)
    version: int = VERSION
    writer: str = ""

    def check(self) -> None:
        """Raise `ValueError` if its parts do not agree, as in a file that is damaged."""
        roll, compares = self.roll, self.header.methods[-1].kind != "synthesizer"
        if not compares == bool(self.calibration) == bool(roll.named):
            raise ValueError("matcher, subjects and calibration must be present together")
        if self.calibration and self.calibration.thresholds.shape[1] not in (1, len(roll.named)):
            raise ValueError("it does not have a threshold for each person")
        for values, own in self.strangers.probes.values():
            if own.shape != values.shape[:1] or own.max(initial=-1) >= len(roll.named):
                raise ValueError("its strangers do not agree with its subjects")
