"""Audits on the server: `!audit`, trusted pull requests, and the names behind a collision."""
