"""Cherry-picks: from a comment or a label to a pull request on each release branch."""
