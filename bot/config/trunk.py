"""The `trunk` section of a repository in config.yaml."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from bot.config.section import Section, Several


def _handle(given: str) -> str:
    """This is the one text that Sheriff posts as a live mention, so it can be nothing else."""
    name = given.strip().removeprefix("@")
    if not re.fullmatch(r"[^\W_][\w-]{0,38}(?:/[\w-]{1,100})?", name, re.ASCII):
        raise ValueError(f"'{given}' is not one GitHub login or org/team; put several in a list")
    return name


class TrunkPolicy(Section):
    watch: bool = True  # false: leave a red trunk alone; `!revert` still works
    action: Literal["comment", "revert"] = "comment"  # what a proven culprit gets
    culprits_per_day: int = Field(3, ge=0)  # in any 24 hours; further ones get an issue instead
    on_call: Several[Annotated[str, AfterValidator(_handle)]] = ()  # mentioned in each issue
    opt_out_label: str = "autorevert: disable"  # a pull request with it is left alone
    revert_label: str = Field("revert proposed", max_length=50)  # for the original; "" for none
