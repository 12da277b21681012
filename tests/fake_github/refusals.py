"""The ways in which GitHub says no."""


class Refusal(Exception):
    def __init__(self, status, message, errors=None, headers=None):
        super().__init__(status, message, *(errors or ()))
        self.status = status
        self.headers = headers or {}
        self.body = {
            "message": message,
            **({"errors": errors} if errors else {}),
            "documentation_url": "https://docs.github.com/rest",
            "status": str(status),
        }


def not_found():
    return Refusal(404, "Not Found")


def invalid(resource, code="custom", **details):
    return Refusal(422, "Validation Failed", [{"resource": resource, "code": code, **details}])


def first(things):
    """The first of `things`, or a 404."""
    for thing in things:
        return thing
    raise not_found()


def check_length(resource, field, text, limit=65_536):
    if len(text or "") > limit:
        message = f"{field} is too long (maximum is {limit} characters)"
        raise invalid(resource, field=field, message=message)
