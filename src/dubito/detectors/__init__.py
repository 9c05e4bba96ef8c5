"""Detectors turn evidence into scores. They load no model and keep no call state."""
