"""The operator's language model, as jobs use it: within a daily cap, and asked nothing twice."""

import logging
import time
from dataclasses import dataclass, field
from hashlib import sha256

from bot.jobs import writes
from bot.jobs.job import Context
from bot.language_model.client import Answer, LanguageModel, NoAnswer

_DAY = 24 * 3600
_CALLS = "model-calls"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Calls:
    day: int
    count: int


@dataclass(frozen=True)
class _Reply:
    answer: str | None = None  # JSON
    trouble: str = ""


@dataclass(frozen=True)
class _CappedModel(LanguageModel):
    context: Context = field(kw_only=True)
    purpose: str = field(kw_only=True)

    def ask(self, instructions: str, material: str, schema: type[Answer]) -> Answer:
        """A job that runs again gets the same answer, or the same lack of one."""
        digest = sha256(f"{instructions} {material}".encode()).hexdigest()[:16]
        key, state = f"model-reply/{self.purpose}/{digest}", self.context.state
        if (reply := state.get(key, _Reply)) is None:
            try:
                self._count_call()
                reply = _Reply(super().ask(instructions, material, schema).model_dump_json())
            except NoAnswer as trouble:
                log.warning("The model gave no answer. %s", trouble)
                reply = _Reply(trouble=str(trouble))
            state.put(key, _Reply, reply)
        if reply.answer is None:
            raise NoAnswer(reply.trouble)
        return schema.model_validate_json(reply.answer)

    def _count_call(self) -> None:
        today, most = int(time.time() // _DAY), self.settings.calls_per_day
        with writes.lock(self.context, "the count of the model's calls"):
            calls = self.context.state.get(_CALLS, _Calls)
            count = calls.count if calls and calls.day == today else 0
            if count >= most:
                raise NoAnswer(f"Today's calls are used up: `model.calls_per_day` is {most}.")
            self.context.state.put(_CALLS, _Calls, _Calls(today, count + 1))


def model_for(context: Context, purpose: str) -> LanguageModel | None:
    """None unless the operator has set one."""
    settings, key = context.config.model, context.environment.model_key
    return _CappedModel(settings, key, context=context, purpose=purpose) if settings else None
