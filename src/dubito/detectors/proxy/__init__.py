"""Detectors that read a proxy model's probabilities and attention, and need no samples."""
