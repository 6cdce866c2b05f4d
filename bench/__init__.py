"""`make bench`: how long users and agents wait. Each module in `cases/` is one group."""
