"""Pure functions from a request and its observations to the next run, or to a conclusion."""
