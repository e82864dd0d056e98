"""The parts of ``train_tiny_faces.py``."""
