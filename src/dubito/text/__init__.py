"""Sentences, words and what they mean, with offsets into the original text."""
