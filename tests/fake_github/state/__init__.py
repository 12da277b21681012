"""What GitHub remembers, and what people do to it. Tests and routes call the same methods."""
