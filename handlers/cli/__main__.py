"""`python -m handlers.cli` is `sheriff`."""

from handlers.cli import main

main()
