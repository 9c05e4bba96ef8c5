"""Manakul et al., "SelfCheckGPT" (arXiv 2303.08896). A passage's score is its sentences' mean."""
