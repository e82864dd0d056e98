"""The hooks that a plugin implements to offer its methods.

A plugin is a module named by an entry point in the group ``crossres``. Each hook takes no
arguments and returns ``{name: class}``. A class may be given as ``"module:Class"``, and is then
imported only when chosen.
"""

from collections.abc import Mapping
from typing import Protocol, TypeAlias

import pluggy

hookspec = pluggy.HookspecMarker("crossres")
hookimpl = pluggy.HookimplMarker("crossres")

Offers: TypeAlias = Mapping[str, type | str]
"""What a hook returns: each name with its class, or with ``"module:Class"``."""


class Hooks(Protocol):
    """Every hook that crossres calls."""

    @hookspec
    def crossres_synthesizers(self) -> Offers:
        """Offer methods that turn a small face into a large one."""

    @hookspec
    def crossres_projectors(self) -> Offers:
        """Offer methods that map small and large faces into one space."""

    @hookspec
    def crossres_matchers(self) -> Offers:
        """Offer face engines that score pictures against each other."""

    @hookspec
    def crossres_layouts(self) -> Offers:
        """Offer readers for the folder layouts of face sets."""

    @hookspec
    def crossres_aligners(self) -> Offers:
        """Offer methods that find the faces of a picture, with their landmarks."""

    @hookspec
    def crossres_detectors(self) -> Offers:
        """Offer methods that find the faces of a video's frames."""

    @hookspec
    def crossres_trackers(self) -> Offers:
        """Offer methods that follow faces from frame to frame."""
