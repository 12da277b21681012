"""Bytes to failures."""
