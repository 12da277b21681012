"""Parses a project's Python, which may not be valid."""

import ast
import warnings


def parse(code: bytes | None) -> ast.Module:
    """Code that does not parse, such as a file with conflict markers, counts as empty."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code or b"")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])
