"""Answers from a language model, with the user's own key."""
