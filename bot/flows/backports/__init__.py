"""Changes on their way to release branches: cherry-picks, and the scheduled sync."""
