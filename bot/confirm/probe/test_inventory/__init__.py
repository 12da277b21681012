"""Which tests a commit has, on the CPU and on simulated devices. An audit compares two of these."""
