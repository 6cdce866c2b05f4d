"""What clients run at session start and after each turn. Standard library only."""
