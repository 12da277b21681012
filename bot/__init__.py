"""What Sheriff knows and does."""
