"""A grid of ordinary CI, whose truth is known by construction and whose logs are real."""
