"""Time dlib's own embeddings, in whichever Python has the build of dlib to compare with.

python dlib_script.py WEIGHTS CHIPS.npy OUT.npy     prints the seconds
"""

import sys
import time

import dlib
import numpy as np

network, chips = dlib.face_recognition_model_v1(sys.argv[1]), list(np.load(sys.argv[2]))
times = []
for batch in (1, 16):
    start = time.perf_counter()
    parts = [
        network.compute_face_descriptor(chips[n : n + batch]) for n in range(0, len(chips), batch)
    ]
    times.append(time.perf_counter() - start)
np.save(sys.argv[3], np.concatenate([np.array(part) for part in parts]))
print(min(times))
