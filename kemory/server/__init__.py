"""`kemory server`: the same vault for a team, over HTTP. Needs the `server` extra."""
