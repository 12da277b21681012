"""What landed, and how it reaches a release branch."""
