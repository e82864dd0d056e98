"""From files on disk to aligned faces."""

from crossres.data.dataset import Dataset, Pairs
from crossres.data.load import load_dataset, load_probe
from crossres.data.spec import DataSpec

__all__ = ["DataSpec", "Dataset", "Pairs", "load_dataset", "load_probe"]
