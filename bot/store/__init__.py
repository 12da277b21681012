"""The only user of SQLAlchemy. One module per subject: its tables, and functions over them."""
