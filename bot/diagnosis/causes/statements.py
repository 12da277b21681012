from bot.logs.failure import Failure


def headline_of(failure: Failure) -> str:
    return failure.headline


def report_of(failure: Failure) -> str:
    return "\n".join(failure.context or failure.evidence)
