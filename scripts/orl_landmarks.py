"""Write the model-labelled landmarks that align the built-in ORL set.

Needs the ``align`` extra. Run it from anywhere: python scripts/orl_landmarks.py
"""

import attrs

from crossres.faces.manifest import write_manifest
from crossres.faces.orl import LANDMARKS, orl_entries, read_orl
from crossres.records import Entry
from crossres_matchers.landmarks import DlibHog


def labelled() -> list[Entry]:
    """Return ORL's entries with the landmarks that dlib finds."""
    # Every picture shows one face, so a weak candidate is that face.
    aligner = DlibHog(lowest_score=-0.5)
    entries = []
    for entry in orl_entries(with_landmarks=False):
        faces = aligner.detect(read_orl(entry.name))
        if len(faces) != 1:
            raise SystemExit(f"{entry.name}: found {len(faces)} faces instead of one")
        entries.append(attrs.evolve(entry, face=faces[0]))
    return entries


if __name__ == "__main__":
    write_manifest(LANDMARKS, labelled())
