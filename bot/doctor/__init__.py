"""`sheriff doctor`: `gather` looks and changes nothing; `judge` decides with no I/O."""
