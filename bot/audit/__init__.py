"""Which tests a change breaks, hides, removes or skips, found by collecting them at two commits."""
