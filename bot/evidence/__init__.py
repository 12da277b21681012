"""What jobs read before they decide: CI's results, logs, revisions and landings."""
