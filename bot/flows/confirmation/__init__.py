"""Experiments: work on a runner, through either back end. Other flows use `experiments`."""
