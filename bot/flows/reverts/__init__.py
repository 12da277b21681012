"""Reverts: `!revert`, the diagnosis of someone else's, and the watch on trunk."""
