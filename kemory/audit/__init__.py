"""`kemory audit`: leaked secrets, and what other auditors find. No result holds a secret."""
