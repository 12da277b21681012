"""Work on a runner, through either back end. Flows start and follow it with `experiments`."""
