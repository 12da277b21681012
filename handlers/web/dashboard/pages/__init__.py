"""One function for each page: read the address, ask the database, fill a template."""
