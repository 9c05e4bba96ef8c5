"""An OpenAI-compatible gateway, with an HTTP API and a playground."""
