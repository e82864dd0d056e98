"""A first try from Python, with arrays and a class that is defined on the spot.

Run it as a script, or cell by cell: editors and Jupytext take each `# %%` as a notebook's cell.
"""

# %% Any array of aligned faces will do. These are the 400 ORL faces, at 32 x 32.
import numpy as np

import crossres
from crossres.numerics.resize import resize

orl = crossres.Faces.read("orl")
faces = crossres.Faces.from_arrays(orl.crops(side=32), orl.subjects)


# %% A method needs no base class and no package.
class Sharpen:
    def __init__(self, gain):
        self.gain = gain

    def synthesize(self, state, low, shape):
        enlarged = resize(low, shape)
        detail = enlarged - resize(low, shape, "bilinear")
        return np.clip(enlarged + self.gain * detail, 0, 1)


print(crossres.check(Sharpen(gain=1)))

# %% Compare it with SDSR and the controls.
results = crossres.run(
    {
        "data": faces,
        "sizes": [8, 16],
        "quality": ["psnr"],
        "synthesizers": ["sdsr", Sharpen(gain=1)],
        "matchers": ["lbp"],
    }
)
print(results)

# %% The figures are also a pandas table, and matplotlib plots.
print(results.to_frame().query("metric == 'psnr'").groupby(["method", "size"])["value"].mean())
results.plot()
