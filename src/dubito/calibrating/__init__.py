"""Fit a calibration to labelled records or saved results."""

from dubito.errors import needs_extra

with needs_extra("eval", "Calibrating"):
    import sklearn  # noqa: F401
