"""Formulas as pure functions on arrays."""
