"""The commits that may have caused a breakage."""

from dataclasses import replace

from bot.experiments import experiments
from bot.history.summary import CommitSummary, summaries
from bot.jobs.job import Context
from bot.trunk.breakage import Breakage

_MOST_NAMED = 20
_ACQUITTING = ("environment", "flaky", "pre-existing")  # verdicts that clear the whole range


def suspects_of(context: Context, breakage: Breakage) -> list[str]:
    """Oldest first: the culprit, or those that a bisection left, or all since the last pass."""
    repository, onset = context.mirror.repository, breakage.onset
    experiment = experiments.read(context, breakage.experiment or "")
    narrowed = experiment.confirmation.suspects if experiment and experiment.confirmation else ()
    if breakage.culprit or narrowed:
        named = [breakage.culprit] if breakage.culprit else narrowed
        return [commit.sha for commit in repository.commits(named)]
    if not (onset.green and len(repository.commits({onset.green, onset.red})) == 2):
        return []
    span = ("--first-parent", "--reverse", f"{onset.green}..{onset.red}", "--")
    return repository.run("rev-list", *span).text.split()


def with_suspects(context: Context, breakage: Breakage) -> Breakage:
    """Nobody is named for what the machine did, or where Sheriff's runs clear every commit."""
    experiment = experiments.read(context, breakage.experiment or "")
    verdict = experiment.confirmation.verdict if experiment and experiment.confirmation else None
    is_nobodys = breakage.infrastructure or verdict in _ACQUITTING
    shas = [] if is_nobodys else suspects_of(context, breakage)
    named: list[CommitSummary] = list(breakage.suspects)
    if [each.sha for each in named] != shas[:_MOST_NAMED]:
        wanted = ("--no-walk=unsorted", *shas[:_MOST_NAMED])
        named = summaries(context.mirror.repository, context.github.name, *wanted) if shas else []
    return replace(breakage, suspects=tuple(named), suspect_count=len(shas))
