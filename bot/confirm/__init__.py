"""Proof by experiment: run the failing test on the suspect commit and on its parent."""
