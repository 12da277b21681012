"""From facts to findings, with no I/O."""
