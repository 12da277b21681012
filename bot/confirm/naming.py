"""Telling whether two names are one test's."""


def same_test(one: str, other: str) -> bool:
    """People and logs drop leading folders, files and classes from a test's name."""
    shorter, longer = sorted((one, other), key=len)
    return f"/{longer}".endswith((f"/{shorter}", f"::{shorter}"))
