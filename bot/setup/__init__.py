"""The first five minutes: from no credentials to a GitHub App, with no restart."""
