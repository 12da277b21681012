"""What runs in the workflow. It travels with the probe, and keeps the probe's rules."""
