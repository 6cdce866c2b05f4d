"""Rules that agents propose, people verify, and the guard enforces in every client."""
