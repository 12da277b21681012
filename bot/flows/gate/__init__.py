"""The merge gate, and the warning when a merge ignores a failure. Both ride on the review."""
