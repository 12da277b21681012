"""The operator's own rules for naming a failure's cause."""

from string import Template
from typing import Self

from pydantic import field_validator, model_validator

from bot import patterns
from bot.config.section import Section, Several
from bot.diagnosis.causes import Cause, cause_named
from bot.diagnosis.causes.catalogue import Detail

_ID = r"\A[a-z0-9]+(-[a-z0-9]+)*\z"


class Rule(Section):
    """A failure whose report has a line that matches `pattern` has this `cause`."""

    pattern: str
    cause: str  # a built-in id, or a new one
    title: str | None = None
    advice: str | None = None  # `$name` stands for the pattern's group of that name
    infrastructure: bool | None = None  # whether this failure excuses the change
    examples: Several[str] = ()
    counter_examples: Several[str] = ()

    def as_cause(self) -> Cause:
        """This rule, as `classify` takes it. What it leaves unsaid is the built-in cause's."""
        title = self.cause.replace("-", " ").capitalize()
        known = cause_named(self.cause) or Cause(self.cause, title, False, advice="", signs="")
        excuses = known.infrastructure if self.infrastructure is None else self.infrastructure
        return Cause(
            id=self.cause,
            title=self.title or known.title,
            infrastructure=excuses,
            advice=known.advice,
            signs=self.pattern,
            details=(Detail(self.pattern, self.advice.strip()),) if self.advice else known.details,
        )

    @field_validator("pattern")
    @classmethod
    def _check_pattern(cls, pattern: str) -> str:
        pattern = pattern.rstrip("\n")  # YAML's `|` and `>` end with one
        if "\n" in pattern:
            raise ValueError("a pattern matches within one line; join alternatives with |")
        try:
            matches_anything = patterns.found(pattern, "")
        except patterns.BadPattern as error:
            raise ValueError(
                f"not an RE2 pattern ({error}); RE2 has no look-around and no back-references"
            ) from None
        if matches_anything:
            raise ValueError("the pattern matches an empty line, so it would claim any failure")
        return pattern

    @field_validator("cause")
    @classmethod
    def _check_id(cls, id: str) -> str:
        if not patterns.found(_ID, id):
            raise ValueError(f"'{id}' is not an id; use lower-case words joined by hyphens")
        return id

    @model_validator(mode="after")
    def _check_advice(self) -> Self:
        if not self.advice and not cause_named(self.cause):
            raise ValueError(f"'{self.cause}' is not a built-in cause, so the rule needs advice")
        if (self.advice or "").count("`") % 2:
            raise ValueError("the advice opens a `code span` and does not close it")
        groups = patterns.group_names(self.pattern)
        for name in Template(self.advice or "").get_identifiers():
            if name not in groups:
                raise ValueError(
                    f"the advice uses ${name}, but the pattern has no (?P<{name}>...); "
                    "write $$ for a dollar sign"
                )
        return self

    @model_validator(mode="after")
    def _check_examples(self) -> Self:
        for example in self.examples:
            if not patterns.found(self.pattern, example):
                raise ValueError(f"the pattern does not match the example {example!r}")
        for example in self.counter_examples:
            if patterns.found(self.pattern, example):
                raise ValueError(f"the pattern matches the counter-example {example!r}")
        return self
