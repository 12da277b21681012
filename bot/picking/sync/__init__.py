"""The git side of keeping a release branch in step: one module for each of the four jobs."""
