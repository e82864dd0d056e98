"""Make the portraits and the clip of docs/video.md from the Face Research Lab London Set.

    python examples/london_clip.py LONDON OUT

LONDON has a folder for each person, with neutral.jpg and smiling.jpg. OUT gets portraits/, with
30 people, and clip.mp4, in which five people cross a room. The last of them has no portrait.
"""

import shutil
import sys
from pathlib import Path

import av
from PIL import Image

RATE, SECONDS = 25, 16
# Who crosses, by their place in the set; from when until when; and from which x to which.
WALKS = [(0, 1, 5, 20, 560), (1, 3, 7, 560, 20), (2, 8, 12, 20, 560), (0, 11, 15, 560, 20)]
WALKS += [(3, 9, 13, 560, 20), (40, 12, 15, 20, 300)]


def frame_at(time, photos):
    """Return the room, with each face growing from 18 to 32 px as its person comes nearer."""
    room = Image.new("RGB", (640, 360), (150, 148, 140))
    for person, start, end, first_x, last_x in WALKS:
        if start <= time < end:
            way = (time - start) / (end - start)
            side = round(40 + 30 * way)
            place = round(first_x + way * (last_x - first_x)), round(100 + 90 * way)
            room.paste(photos[person].resize((side, side), Image.Resampling.LANCZOS), place)
    return room


london, out = map(Path, sys.argv[1:])
people = sorted(folder for folder in london.iterdir() if folder.is_dir())
(out / "portraits").mkdir(parents=True)
for folder in people[:30]:
    shutil.copyfile(folder / "neutral.jpg", out / "portraits" / f"{folder.name}.jpg")
smiling = {person: Image.open(people[person] / "smiling.jpg") for person, *_ in WALKS}
with av.open(str(out / "clip.mp4"), "w") as clip:
    stream = clip.add_stream("libx264", RATE, width=640, height=360)
    for number in range(RATE * SECONDS):
        clip.mux(stream.encode(av.VideoFrame.from_image(frame_at(number / RATE, smiling))))
    clip.mux(stream.encode())
