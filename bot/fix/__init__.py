"""Looking for a patch: anything may propose one, and only a run decides."""
