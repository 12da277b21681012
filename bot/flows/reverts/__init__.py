"""Answers a revert with a diagnosis: was it legitimate, why, and what is the fix."""
