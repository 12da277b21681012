"""Telling whether two names are one test's."""

import re


def same_test(one: str, other: str) -> bool:
    """People and logs drop leading folders, files and classes from a test's name."""
    shorter, longer = sorted((one, other), key=len)
    return f"/{longer}".endswith((f"/{shorter}", f"::{shorter}"))


def names_test(name: str, test: str) -> bool:
    """Whether a name is the test's own, or that of its function, class, file or folder."""
    ends = (found.start() for found in re.finditer(r"::|[/\[]|$", test))
    return any(same_test(name.rstrip("/"), test[:end]) for end in ends)
