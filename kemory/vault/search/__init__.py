"""Finding records: by their words always, and by meaning when a model is installed."""
