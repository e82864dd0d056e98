"""`Templater`: what cuts a model's probes and makes their templates. It needs no gallery."""

from collections.abc import Sequence

import attrs
import numpy as np

from crossres.contract import Templates
from crossres.numerics.pixels import is_flat
from crossres.recognition.reader import Reader, Seen
from crossres.recognition.recognizer import Fitted, Route, Step, joined_templates


@attrs.frozen(eq=False)
class Templater:
    """A fitted recognizer with the reader of its probes."""

    fitted: Fitted
    reader: Reader

    def templates(self, faces: Sequence[Seen], *, of_video: bool = False) -> Templates:
        """Return the template of every face. A flat one fails."""
        route = self.fitted.recognizer.probe
        if of_video and route.steps[-1].name == "project_low":
            route = Route(route.view, (Step("project_frames", route.steps[-1].method),))
        flat = np.array([is_flat(seen.crop[None])[0] for seen in faces], bool)
        shown = [seen.crop for seen, is_blank in zip(faces, flat, strict=True) if not is_blank]
        made = self.fitted.run(route, shown)
        failed = Templates(np.empty((flat.sum(), 0)), np.zeros(flat.sum(), bool))
        return joined_templates([made, failed], np.argsort(flat, kind="stable"))
