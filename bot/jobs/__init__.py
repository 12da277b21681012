"""What every job is built on: its model, its queue's lanes, retries, locks, pauses and dry runs."""
