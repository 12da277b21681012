"""Explains a commit's failed CI jobs: gathers the facts, has them judged, and tells."""
