"""`!cancel`."""

from collections.abc import Callable, Iterator
from functools import partial

from bot.commands.cancel import Cancel
from bot.comments.render import render
from bot.experiments import experiments
from bot.flows.backports.command import BY_LABEL
from bot.flows.pull_checks import merges, reruns
from bot.jobs.asked import Asked
from bot.jobs.job import Context
from bot.store import experiments as store
from bot.store import waiting_picks

_Waiting = tuple[str, Callable[[], None]]  # what it is, and what ends it


def cancel(context: Context, asked: Asked, command: Cancel) -> None:
    last = context.state.get(f"last-cancel/{asked.number}", Asked)
    if not (last and last.follows(asked)):
        context.state.put(f"last-cancel/{asked.number}", Asked, asked)
    _end_all(context, asked)
    context.refusals.clear()  # those are the other commands', and this one did as it was asked


def apply_later_cancel(context: Context, asked: Asked) -> None:
    """A `!cancel` may have reached Sheriff before the command that it was meant for."""
    last = context.state.get(f"last-cancel/{asked.number}", Asked)
    if last and last.follows(asked):
        _end_all(context, last)


def _end_all(context: Context, asked: Asked) -> None:
    reason = f"`{asked.by}` cancelled it."
    waiting = [*_commands(context, asked, reason), *_experiments(context, asked, reason)]
    key = f"cancelled/{asked.purpose}"  # a second attempt finds less to end
    ended = [*(context.state.get(key, list[str]) or ()), *(what for what, _ in waiting)]
    context.state.put(key, list[str], ended := list(dict.fromkeys(ended)))
    for _, end in waiting:
        end()
    asked.reply(context, render("commands/cancelled", ended=ended))


def _commands(context: Context, asked: Asked, reason: str) -> Iterator[_Waiting]:
    """Less those that were posted after the `!cancel`, and reached Sheriff before it."""
    if (merge := merges.waiting(context, asked.number)) and not merge.asked.follows(asked):
        yield "the merge", partial(merges.end, context, merge, reason)
    for rerun in reruns.waiting(context, asked.number):
        if not rerun.asked.follows(asked):
            yield "a re-run", partial(reruns.withdraw, context, rerun, reason)
    for pick in waiting_picks.on(context.database, context.github.name, asked.number).values():
        if not (earlier := Asked(**pick["asked"])).follows(asked):
            targets = ", ".join(f"`{each}`" for each in pick["command"]["onto"])
            # A sync picks whatever has the label.
            label = " (remove its label too)" if earlier.purpose.startswith(BY_LABEL) else ""
            yield f"the pick onto {targets}{label}", partial(_end_pick, context, earlier, reason)


def _end_pick(context: Context, asked: Asked, reason: str) -> None:
    asked.refuse(context, f"This will not be picked: {reason}")
    waiting_picks.forget(context.database, context.github.name, asked.number, asked.purpose)


def _experiments(context: Context, asked: Asked, reason: str) -> Iterator[_Waiting]:
    """Those of this pull request, and those that report to this thread."""
    for each in store.active(context.database, context.github.name):
        told = each.notify["payload"]
        by = Asked(**told["asked"]) if told.get("asked") else None
        threads = each.pull, told.get("number"), by and by.number
        if asked.number in threads and not (by and by.follows(asked)):
            what = f"the runs on `{each.runner}`" if each.backend != "rerun" else "a confirmation"
            yield what, partial(experiments.cancel, context, each, reason)
