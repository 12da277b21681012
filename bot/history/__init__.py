"""What git's history says: which pull request landed a commit, and what was reverted."""
