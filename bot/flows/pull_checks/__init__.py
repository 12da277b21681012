"""A pull request's check and comment: the diagnosis, the gate, and the warning on a merge."""
