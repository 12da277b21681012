"""The runs that a fix takes. The server plays each again on what a remote runner reports."""
