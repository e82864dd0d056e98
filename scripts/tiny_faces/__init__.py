"""The parts of ``train_tiny_faces.py``."""

import crossres  # noqa: F401  It turns off the telemetry of ONNX Runtime, so it comes first.
