"""The default detector: words find what to doubt, and a little NLI reads what words miss."""
