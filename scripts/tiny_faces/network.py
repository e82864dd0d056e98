"""Training the network for tiny faces, with SFace on the sharp picture as its teacher."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn import functional

from crossres_matchers.sface_graph import WIDTH
from tiny_faces.descent import descend
from tiny_faces.layers import Network, without_gradients
from tiny_faces.lessons import Lessons

_OTHERS = 2**15
_SCALE, _MARGIN = 28.0, 0.2
_MAPS = 0.2  # The weight of the second loss.
_VARIANCE = 0.25  # Of SFace's last maps.


class Plan(NamedTuple):
    """The steps, the scenes in each, and the peak rate as a share of a layer's mean weight."""

    steps: int
    scenes: int
    rate: float


def train(
    student: Network, teacher: Network, lessons: Lessons, plan: Plan, checkpoint: Path
) -> None:
    """Teach the network's front to pick its own face's embedding out of 32,768 recent ones.

    A loss on the embedding alone would pull every face towards the average one. A smaller loss
    keeps the last maps near the teacher's, which gives many more numbers a picture to learn from.
    """
    student.back.requires_grad_(False)
    recent = _Recent().to(student.device)

    def losses(remaining: range) -> Iterator[dict[str, Any]]:
        for step, batch in zip(remaining, lessons.batches(plan.scenes, remaining, 1), strict=True):
            wanted, plain = without_gradients(teacher, batch.sharp)
            _, mirrored = without_gradients(teacher, batch.sharp.flip(3))
            both = functional.normalize(plain) + functional.normalize(mirrored)
            places = recent.add(step, both, batch.photos)
            last, found = student(batch.small.flatten(0, 1))
            found = found.unflatten(0, (plan.scenes, -1))
            picking = recent.picking_losses(found, places).mean()
            maps = _apart(last, wanted)
            (picking + _MAPS * maps).backward()
            yield {"picking": picking, "maps": maps}

    rates = [(layer, plan.rate * layer.filters.abs().mean().item()) for layer in student.front]
    descend(nn.ModuleList([student, recent]), rates, losses, plan.steps, checkpoint)


class _Recent(nn.Module):  # type: ignore[misc]
    """The teacher's latest embeddings. As a module, they are saved in checkpoints."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("embeddings", torch.zeros(_OTHERS, WIDTH))
        self.register_buffer("photos", torch.full((_OTHERS,), -1))
        self._filled = 0

    def add(self, step: int, embeddings: Any, photos: Any) -> Any:
        """Put a batch in place of the oldest, and return the row of each of its scenes."""
        self._filled = (step + 1) * len(photos)
        places = torch.arange(step * len(photos), self._filled, device=photos.device) % _OTHERS
        self.embeddings[places], self.photos[places] = functional.normalize(embeddings), photos
        return places

    def picking_losses(self, found: Any, places: Any) -> Any:
        """Return the cross-entropy of picking the rows `places`, given (scenes, draws) embeddings.

        The margin keeps an easy face learning, and a face counts by how near it has come. Without
        those, the network gives up fine detail for what little it can do with hopeless faces.
        """
        found = functional.normalize(found, dim=2)
        others = _SCALE * found @ self.embeddings[: self._filled].T
        # Another scene of the same photo is no wrong answer.
        same = self.photos[: self._filled] == self.photos[places, None, None]
        wrong = others.masked_fill(same, -1e4).logsumexp(dim=2)
        cosines = (found * self.embeddings[places, None]).sum(dim=2)
        losses = functional.softplus(wrong - _SCALE * (cosines - _MARGIN))
        return 2 * cosines.detach().relu() * losses


def _apart(maps: Any, wanted: Any) -> Any:
    """Return how far each draw's maps lie from its scene's, as a share of their variance."""
    by_scene = maps.movedim(1, 3).unflatten(0, (len(wanted), -1))
    return (by_scene - wanted.movedim(1, 3)[:, None]).square().mean().float() / _VARIANCE
