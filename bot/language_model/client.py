"""Asks a model one question, through any server that speaks OpenAI's API."""

from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import BaseModel

from bot.config.model import ModelSettings

Answer = TypeVar("Answer", bound=BaseModel)

NOT_INSTALLED = "The model needs the package `openai`. Install Sheriff with its extra `model`."


class NoAnswer(Exception):
    """The model is slow, down or talks nonsense. The message is ours, and quotes nothing of its."""


@dataclass(frozen=True)
class LanguageModel:
    settings: ModelSettings
    key: str | None = field(default=None, repr=False)

    def room_beside(self, instructions: str) -> int:
        """How many characters of material a question may hold."""
        return self.settings.max_characters - len(instructions)

    def ask(self, instructions: str, material: str, schema: type[Answer]) -> Answer:
        try:
            import openai  # an extra, and slow to import
        except ImportError:
            raise NoAnswer(NOT_INSTALLED) from None
        settings = self.settings
        # With no key given, the client would send OPENAI_API_KEY to whatever server this is.
        client = openai.OpenAI(base_url=settings.url, api_key=self.key or "none", max_retries=0)
        try:
            with client:
                completion = client.chat.completions.parse(
                    model=settings.name,
                    messages=[
                        {"role": "system", "content": instructions},
                        {"role": "user", "content": material},
                    ],
                    response_format=schema,
                    max_completion_tokens=settings.max_answer_tokens,
                    timeout=settings.timeout_seconds,
                )
            answer = completion.choices[0].message.parsed
        except openai.APITimeoutError:
            raise NoAnswer(f"It took over {settings.timeout_seconds:g} seconds.") from None
        except openai.APIConnectionError:
            raise NoAnswer("Its server could not be reached.") from None
        except openai.APIStatusError as error:
            raise NoAnswer(f"Its server answered {error.status_code}.") from None
        except openai.LengthFinishReasonError:
            raise NoAnswer("Its answer was cut off at `model.max_answer_tokens`.") from None
        except (openai.OpenAIError, ValueError, TypeError, LookupError, AttributeError):
            answer = None  # the client does not check the shape of what a server sends
        if answer is None:
            raise NoAnswer("Its answer did not fit the schema.")
        return answer
