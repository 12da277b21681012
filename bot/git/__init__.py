"""The only user of GitPython."""
