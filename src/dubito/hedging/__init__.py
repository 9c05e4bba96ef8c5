"""Reword an answer so that it sounds as sure as the evidence allows."""
