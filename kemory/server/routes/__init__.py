"""The REST routes. Each file has a `router`, which app.py lists."""
