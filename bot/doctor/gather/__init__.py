"""Looks at GitHub and at this machine, and hands what it sees to `judge`."""
