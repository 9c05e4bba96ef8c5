"""Compare detectors against labels or references."""
