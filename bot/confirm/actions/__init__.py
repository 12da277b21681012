"""What the `actions` back end sends to a runner: a workflow, and a parcel for it to run."""
