"""The methods that a watchlist uses unless it is told otherwise."""

from collections.abc import Callable

import numpy as np

from crossres.camera import Camera
from crossres.contract import Training
from crossres.degradation import Degradation
from crossres.errors import Unavailable
from crossres.faces.spec import DEFAULT_ALIGNER
from crossres.methods.checked import CheckedMatcher, Comparer
from crossres.methods.resolve import Choice, as_table, choose, prepare, resolve
from crossres.recognition.footage.footage import Footage
from crossres.recognition.reader import Reader, Setup
from crossres.recognition.recognizer import Fitted, Recognizer
from crossres.recognition.stills import Stills
from crossres.recognition.templater import Templater
from crossres.storage.digest import seeded

DEFAULT_MATCHER, DEFAULT_METHOD = "sface", "centred-net"
DEFAULT_DETECTOR, DEFAULT_TRACKER = "yunet-video", "path-and-colour"


def default_method(matcher: Choice) -> str:
    """Return the best method for a matcher. The network for tiny faces suits SFace alone."""
    name = as_table(matcher or DEFAULT_MATCHER)["name"]
    offer = choose(name, "matcher")
    if offer.name == DEFAULT_MATCHER:
        return DEFAULT_METHOD
    return "adapted" if hasattr(offer.load(), "fit") else "centred"


def default_templater() -> Templater:
    """Return the default method as ``fit`` sets it up. It needs no pictures for that."""
    method = resolve(DEFAULT_METHOD, "projector")
    prepare(method)
    shape, camera = (method.frame.side,) * 2, Degradation(camera=Camera())
    nothing = np.empty((0, *shape, 3), np.float32)
    told = Training(nothing, nothing, np.empty(0, np.int64), np.empty(0, bool), camera)
    setup = Setup(
        low=None, high=shape, high_is_set=True, channels=3, frame=None, degradation=camera, seed=0
    )
    fitted = Fitted(Recognizer.of(method), {method.kind: method.fit(told, seeded())}, shape)
    return Templater(fitted, Reader(setup, method.frame, resolve(DEFAULT_ALIGNER, "aligner")))


def footage_for(
    stills: Stills, tracker: Choice, *, videos: bool, tell: Callable[[str], None]
) -> Footage:
    """Return what searches footage for a model, with the methods that the user chose, if any.

    If the model's method cannot tell whether frames show one person, the default one does that.
    """
    own, referee = stills.own, None
    comparer = own.fitted.recognizer.comparer
    if "agreement" in comparer.can.calls:
        referee = own
    elif videos or own.reader.aligner or _knows_faces(comparer):
        try:
            referee = default_templater()
        except Unavailable as error:
            tell(f"Tracks were not checked, so one may mix two people: {error}")
    return Footage(
        stills,
        resolve(stills.detector or DEFAULT_DETECTOR, "detector"),
        resolve(tracker or DEFAULT_TRACKER, "tracker"),
        referee,
    )


def _knows_faces(comparer: Comparer) -> bool:
    """Tell whether it is built on a face network, so that its crops are framed for one."""
    matcher = comparer if isinstance(comparer, CheckedMatcher) else comparer.inner_matcher
    return matcher is not None and matcher.can.two_people_below is not None
