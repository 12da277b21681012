"""Guarding trunk: the watch, reverts, red-trunk issues, and the pause that stops them."""
