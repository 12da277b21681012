"""`sheriff init`: from a checkout to the two files that run Sheriff with no server."""
