"""The grammar of comment commands. Each command is a class in a module of its own."""
