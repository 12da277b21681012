"""GitHub Actions: a dispatched workflow is read, checked and really run."""
