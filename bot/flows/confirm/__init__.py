"""`!confirm`, `!bisect` and `!fix`."""
