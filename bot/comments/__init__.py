"""Every text that Sheriff posts."""
