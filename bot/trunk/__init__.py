"""Decisions about a red trunk: what broke, since when, and whether to act on the culprit."""
