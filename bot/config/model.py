"""The `model` section of config.yaml: a language model behind an API like OpenAI's."""

import re

from pydantic import Field, field_validator

from bot.config.section import Section


class ModelSettings(Section):
    url: str  # up to and including /v1
    name: str = Field(min_length=1)
    max_characters: int = Field(24_000, ge=4000)  # of one question
    max_answer_tokens: int = Field(4000, ge=100)
    timeout_seconds: float = Field(120, gt=0, le=600)
    calls_per_day: int = Field(100, ge=0)  # in each repository; the day starts at 00:00 UTC

    @field_validator("url")
    @classmethod
    def _an_address(cls, url: str) -> str:
        if not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", url):
            raise ValueError("write it as https://HOST/v1, and put any key in SHERIFF_MODEL_KEY")
        return url
