"""One module for each way of running tests."""
