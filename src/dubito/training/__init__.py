"""Train probes on a local model's hidden states."""
