"""Other people's text, in a form that either database takes."""


def storable(text: str) -> str:
    """Neither takes half of a character, and PostgreSQL takes no NUL."""
    return text.encode(errors="replace").decode().replace("\0", "?")
