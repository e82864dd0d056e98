"""Fine-tune a small network on the benchmark's own probes, and then test it.

python examples/training.py FOLDER OUT     FOLDER holds a folder of photographs for each person
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn

import crossres


class Probes(torch.utils.data.Dataset):
    """Each item is a new probe of a photograph, and the sharp crop that it should become."""

    def __init__(self, files):
        self.files, self.maker = files, crossres.ProbeMaker(size=16, high_size=64)

    def __len__(self):
        return len(self.files)

    def __getitem__(self, row):
        faces = self.maker(self.files[row]), self.maker.sharp(self.files[row])
        return [torch.from_numpy(face).permute(2, 0, 1) / 255 for face in faces]


class Enlarger(nn.Module):
    """Bicubic enlargement, plus a correction. Put your own trained network here."""

    def __init__(self):
        super().__init__()
        layers = nn.Conv2d(3, 32, 5, padding=2), nn.ReLU(), nn.Conv2d(32, 48, 3, padding=1)
        self.correction = nn.Sequential(*layers, nn.PixelShuffle(4))

    def forward(self, low):
        enlarged = nn.functional.interpolate(low, scale_factor=4, mode="bicubic")
        return enlarged + 0.1 * self.correction(low - 0.5)


if __name__ == "__main__":
    # Half of the people train the network, and the other half test it.
    folder, out = Path(sys.argv[1]), sys.argv[2]
    faces = crossres.Faces.read(folder, size=64)
    trains = np.isin(faces.subjects, np.unique(faces.subjects)[::2])
    files = [folder / name for name in faces.names[trains & faces.usable]]

    torch.manual_seed(0)  # This fixes the probes too, through the workers' seeds.
    network = Enlarger()
    optimiser = torch.optim.Adam(network.parameters(), 3e-3)
    loader = torch.utils.data.DataLoader(
        Probes(files), batch_size=8, shuffle=True, num_workers=2, persistent_workers=True
    )
    for _ in range(20):
        for low, high in loader:
            optimiser.zero_grad()
            nn.functional.l1_loss(network(low), high).backward()
            optimiser.step()

    study = {
        "data": faces.take(np.flatnonzero(~trains)),
        "sizes": [16],
        "quality": ["psnr"],
        "protocol": {"repeats": 1},
        "degradation": {"camera": {}},
        "synthesizers": [{"name": "torch-sr", "module": network, "label": "ours"}],
        "matchers": ["sface"],
    }
    print(results := crossres.run(study, out=out))
    sys.exit(results.failed)
