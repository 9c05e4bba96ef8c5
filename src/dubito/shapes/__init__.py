"""Bring a row from the shape that people have it in to a record's fields."""
