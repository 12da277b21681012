"""Keeps a release branch in step: four jobs, one budget of pull requests, one tracking issue."""
