"""What keeps Sheriff running: attempts at jobs, their record, health, and the chores."""
