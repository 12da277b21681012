"""What CI ran, and whose each failure is. Nothing here does any I/O."""
