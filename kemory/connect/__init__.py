"""Finding AI clients and wiring them to kemory."""
