"""Real processes answer commands while everything around them fails: `python -m tests.chaos`."""
