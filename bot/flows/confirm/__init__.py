"""`!confirm` and `!bisect`."""
