"""`!pause` and `!resume`."""

import time
from collections.abc import Callable

from bot.commands.command import Command
from bot.commands.pause import Pause
from bot.commands.resume import Resume
from bot.comments.render import render
from bot.experiments import experiments
from bot.jobs import writes
from bot.jobs.asked import Asked
from bot.jobs.job import Context
from bot.store import pauses

_DAYS_KEPT = 7
_AT_ONCE = 50  # the rest follow a second apart, so that new events are not kept waiting


def pause(context: Context, asked: Asked, command: Pause) -> None:
    asked.reply(context, _unless_overtaken(context, asked, command, _begin))


def resume(context: Context, asked: Asked, command: Resume) -> None:
    asked.reply(context, _unless_overtaken(context, asked, command, _end))


def _unless_overtaken(
    context: Context, asked: Asked, command: Command, act: Callable[[Context, Asked], str]
) -> str:
    """Deliveries and retries come in any order, but the last command to be posted must stand."""
    ours = pauses.Switch(asked.posted_at, *asked.place, asked.number, command.word)
    with writes.lock(context, "the pause"):
        last = pauses.latest(context.database, context.github.name, ours)
        return act(context, asked) if last == ours else render("trunk/overtaken", last=last)


def _begin(context: Context, asked: Asked) -> str:
    ours = pauses.ActivePause(asked.by, asked.number)
    standing = pauses.get(context.database, context.github.name) or ours
    pauses.begin(context.database, context.github.name, standing)
    context.database.flush()
    earlier = None if standing == ours else standing
    return render("trunk/paused", earlier=earlier, repo=context.github.repo)


def _end(context: Context, asked: Asked) -> str:
    database, repo = context.database, context.github.name
    experiments.end_pause(context)
    oldest = time.time() - _DAYS_KEPT * 86_400
    for place, held in enumerate(pauses.held(database, repo)):
        if held.held_at >= oldest and held.name in context.jobs:
            job = context.jobs[held.name].model_validate(held.payload)
            context.enqueue(job, delay=max(place - _AT_ONCE, 0))
        pauses.release(database, repo, held.id)
    return render("trunk/resumed", days=_DAYS_KEPT)
