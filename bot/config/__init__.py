"""What the operator decides: config.yaml and the environment."""
