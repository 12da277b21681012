"""Why a failure happened, and what to do about it. The rules are the data files in rules/."""

from bot.diagnosis.causes.advice import advise
from bot.diagnosis.causes.catalogue import Cause, built_in_causes, cause_named
from bot.diagnosis.causes.matching import classify

__all__ = ["Cause", "advise", "built_in_causes", "cause_named", "classify"]
