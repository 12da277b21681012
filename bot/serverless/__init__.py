"""Sheriff with no server: one process does what is due, and keeps its state in a git ref."""
