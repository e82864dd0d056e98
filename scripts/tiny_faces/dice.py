"""Random numbers for a whole batch of pictures, drawn on the device that holds them."""

from typing import Any

import torch


class Dice:
    """Each draw is a tensor of (pictures, 1, 1, 1), which broadcasts over channels and pixels."""

    def __init__(self, pictures: int, seed: int, device: Any) -> None:
        self._pictures = pictures
        self._source = {"generator": torch.Generator(device).manual_seed(seed), "device": device}

    def uniform(self, low: Any, high: Any) -> Any:
        """Draw between two ends."""
        return low + (high - low) * torch.rand(self._pictures, 1, 1, 1, **self._source)

    def normal(self, deviation: Any, shape: tuple[int, ...] = (1, 1, 1)) -> Any:
        """Draw around zero. A `shape` gives each channel or pixel a number of its own."""
        return deviation * torch.randn(self._pictures, *shape, **self._source)

    def chance(self, share: Any) -> Any:
        """Return true for about that share of the pictures."""
        return self.uniform(0, 1) < share

    def sometimes(self, share: Any, value: Any, otherwise: Any) -> Any:
        """Return `value` for about that share of the pictures."""
        return torch.where(self.chance(share), value, otherwise)

    def size(self, least: float, usual: float, most: float) -> Any:
        """Draw from a distribution that is a triangle in the logarithm."""
        first, second = self.uniform(0, 1), self.uniform(0, 1)
        lower, higher = torch.minimum(first, second), torch.maximum(first, second)
        return least * (usual / least) ** higher * (most / usual) ** lower
