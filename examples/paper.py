"""From a small PyTorch network and a folder of faces to a table for a paper.

python examples/paper.py FOLDER OUT     FOLDER holds a folder of photographs for each person
"""

import sys
from pathlib import Path

import numpy as np
import torch

import crossres

folder, out = sys.argv[1], Path(sys.argv[2])

# Half of the people train the network, and the other half test it.
faces = crossres.Faces.read(folder)
trains = np.isin(faces.subjects, np.unique(faces.subjects)[::2])
training, test = faces.take(np.flatnonzero(trains)), faces.take(np.flatnonzero(~trains))


class Enlarger(torch.nn.Module):
    """Bicubic enlargement from 16 to 96 px, plus the detail that two convolutions predict."""

    def __init__(self):
        super().__init__()
        self.detail = torch.nn.Sequential(
            torch.nn.Conv2d(3, 32, 5, padding=2),
            torch.nn.ReLU(),
            torch.nn.Conv2d(32, 3 * 6 * 6, 3, padding=1),
            torch.nn.PixelShuffle(6),
        )

    def forward(self, low):
        enlarged = torch.nn.functional.interpolate(low, scale_factor=6, mode="bicubic")
        return enlarged + 0.1 * self.detail(low - 0.5)


torch.manual_seed(0)
network = Enlarger()
high = torch.tensor(training.crops("arcface") / np.float32(255)).permute(0, 3, 1, 2)
high = high.expand(-1, 3, -1, -1)
low = torch.nn.functional.interpolate(high, size=16, mode="bicubic", antialias=True)
optimiser = torch.optim.Adam(network.parameters(), 3e-3)
for rows in torch.randint(len(high), (300, 16)):
    optimiser.zero_grad()
    torch.nn.functional.l1_loss(network(low[rows]), high[rows]).backward()
    optimiser.step()

# The module goes in as it is.
results = crossres.run(
    {
        "data": test,
        "training": training,
        "sizes": [16],
        "quality": ["psnr"],
        "protocol": {"repeats": 2},
        "conditions": [{"label": "aligned"}, {"label": "camera", "camera": {}}],
        "synthesizers": ["sdsr", {"name": "torch-sr", "module": network, "label": "ours"}],
        "projectors": ["srcca"],
        "matchers": ["sface"],
    },
    out=out,
)
print(results)
(out / "table.tex").write_text(results.to_latex({"ours": "Ours"}), encoding="utf-8")
sys.exit(results.failed)
