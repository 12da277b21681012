"""Failures to findings: their cause, and who is to blame."""
