"""The optional language model. It has no tools, and nothing that it says decides anything."""
