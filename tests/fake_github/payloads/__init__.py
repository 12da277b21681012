"""State as the JSON that the API and the webhooks carry."""
