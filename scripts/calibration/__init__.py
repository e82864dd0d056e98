"""What ``measure_calibration.py`` does."""
