"""The only user of PyGithub and requests. One module per subject, each a set of functions."""
