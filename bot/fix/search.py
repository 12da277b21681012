"""The order in which patches are proposed, and the proof of each.

The server plays a search again after every step, so it must ask for the same steps each time.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from bot.audit.scope import scope_of
from bot.config.runners import Runner
from bot.confirm.judge import reread
from bot.confirm.probe.fixing.trial import Trial, TrialOutcome
from bot.confirm.probe.fixing.undo import UndoSearch
from bot.confirm.probe.model import Lines, Request, Tally, Variant
from bot.confirm.probe.test_inventory.model import SIMULATED
from bot.confirm.request import recipe_for
from bot.confirm.trees import tree_under_test
from bot.errors import BadInput
from bot.fix import mechanical, model_patch, rules
from bot.fix.candidate import Candidate, ChangeUnderTest, Source, applied
from bot.fix.proof import TrialResult, UndoResult
from bot.fix.reproduction import Cost, FailingTest, Reproduction
from bot.git.repository import Repository
from bot.history.revisions import changed_files
from bot.history.snapshot import Snapshot
from bot.language_model.client import LanguageModel, NoAnswer
from bot.words import counted

_MOST_MECHANICAL = 6
_ROUNDS = 3
_LONGEST_PATCH = 30_000
_MOST_AUDITED = 40
_MOST_OTHER_FILES = 10


class Steps(Protocol):
    """What a search needs of a runner."""

    def reproduce(self, request: Request) -> Reproduction: ...
    def trial(self, request: Request, trial: Trial) -> TrialResult: ...
    def undo(self, request: Request, search: UndoSearch) -> UndoResult: ...


@dataclass(frozen=True)
class Attempt:
    source: Source
    description: str
    outcome: TrialOutcome
    patch: str = ""  # against head
    guarded: tuple[str, ...] = ()


@dataclass(frozen=True)
class Fix:
    """What came of a search."""

    found: Reproduction
    proved: Attempt | None = None
    refused: tuple[Attempt, ...] = ()
    notes: tuple[str, ...] = ()  # sentences on what was not tried

    @property
    def tests(self) -> tuple[str, ...]:
        return tuple(each.test for each in self.found.failing)

    @property
    def patched(self) -> Tally:
        """The runs with the patch. Those in which every test is skipped are no passes."""
        passes = self.proved and set(self.tests) - set(self.proved.guarded)
        return Tally(self.found.passes if passes else 0)

    @property
    def still_failing(self) -> tuple[str, ...]:
        """Other tests, which failed without the patch."""
        seen = self.proved.outcome if self.proved else TrialOutcome()
        unseen = (e for e in self.found.left_out if e.partition("::")[0] not in seen.files)
        return tuple(dict.fromkeys((*seen.still_failing, *unseen)))


def check_fixable(request: Request, runner: Runner) -> None:
    if not recipe_for(request, runner, "").runs_python:
        raise BadInput(
            "A fix can be proved only for pytest and unittest, since the audit can't tell whether "
            "a patch loses other tools' tests. To find the guilty lines, confirm with `--narrow`."
        )
    if request.script and request.script.is_the_test:
        raise BadInput(
            "The failed step names no test, so nothing would show that a patch keeps its checks. "
            "To find the guilty lines, confirm with `--narrow`."
        )


def find_fix(
    repository: Repository, request: Request, steps: Steps, model: LanguageModel | None = None
) -> Fix:
    found = steps.reproduce(request)
    if found.obstacle:
        return Fix(found)
    search = _Search(ChangeUnderTest(repository, found.request), found, steps, [found.cost])
    ways: Sequence[Callable[[], Iterator[Attempt]]] = (
        search.mechanical,
        lambda: search.by_model(model),
        search.by_undoing,
    )
    refused: list[Attempt] = []
    try:
        for attempt in (attempt for way in ways for attempt in way()):
            if not attempt.outcome.refusal:
                return Fix(found, attempt, tuple(refused))
            refused.append(attempt)
    except _Spent as cap:
        search.notes.append(f"The search stopped at {cap}.")
    return Fix(found, None, tuple(refused), tuple(search.notes))


class _Spent(Exception):
    """The runner's cap on one request has been reached."""


@dataclass
class _Search:
    change: ChangeUnderTest
    found: Reproduction
    steps: Steps
    costs: list[Cost]
    notes: list[str] = field(default_factory=list)
    _outcomes: dict[str, TrialOutcome] = field(default_factory=dict)  # by patch

    def mechanical(self) -> Iterator[Attempt]:
        """A fix that brings a later failure to light is built on, before any other is tried."""
        assert self.found.device
        change, device = self.change, self.found.device
        first = {each.test: each for each in self.found.failing}
        waiting = [(each, first) for each in mechanical.candidates(change, device, first.values())]
        if not waiting:
            self.notes.append("No mechanical fix fits this failure.")
        for _ in range(_MOST_MECHANICAL):
            if not waiting:
                return
            candidate, known = waiting.pop(0)
            yield (attempt := self._try(candidate))
            later = {
                each.test: replace(each, passed_at_base=first[each.test].passed_at_base)
                for each in (FailingTest.of(reread(e, None)) for e in attempt.outcome.failures)
                if each.test in first
            }
            if later and not any(_is_as_before(each, known) for each in later.values()):
                further = mechanical.candidates(change, device, later.values(), candidate)
                waiting[:0] = [(each, later) for each in further]

    def by_model(self, model: LanguageModel | None) -> Iterator[Attempt]:
        earlier: list[model_patch.Round] = []
        for _ in range(_ROUNDS if model else 0):
            assert model
            self._check_caps()
            try:
                answer = model_patch.ask(model, self.change, self.found, earlier)
            except NoAnswer as trouble:
                self.notes.append(f"The model gave no patch. {trouble}")
                return
            try:
                attempt = self._try(model_patch.candidate(self.change, answer))
            except model_patch.BadEdit as fault:
                attempt = Attempt("model", answer.summary, TrialOutcome(str(fault)))
            yield attempt
            earlier.append(model_patch.Round(answer, attempt.outcome))

    def by_undoing(self) -> Iterator[Attempt]:
        if not self.found.blames:
            self.notes.append("The change is not shown to be to blame, so none of it was undone.")
            return
        request, repository = self.found.request, self.change.repository
        none = Variant(head=request.head, parent=request.base)
        _, (places, groups) = tree_under_test(repository, request.head, request.merge_into, none)
        kept = rules.off_limits(self.change, self.found, request.base, self.change.tested.tree)
        undoable = tuple(n for n, place in enumerate(places) if place.file not in kept)
        if not undoable:
            self.notes.append("The change is all tests and workflows, which are never undone.")
            return
        search = UndoSearch(
            request.base, request.head, self.found.runs, groups, undoable, *self._check_caps()
        )
        hunks: tuple[int, ...] | None = undoable  # of one, the trial will tell as much
        if len(undoable) > 1:
            result = self.steps.undo(request, search)
            self.costs.append(result.cost)
            hunks = result.hunks
        if hunks is None:
            raise _Spent("the runner's cap, while it looked for hunks to undo")
        if not hunks:
            self.notes.append(
                "Undoing the change's code does not help, and tests and workflows are never undone."
            )
            return
        tree = self.change.tree_with(search.without(hunks))
        yield self._try(Candidate("undo", _undoing([places[n] for n in hunks], len(places)), tree))

    def _try(self, candidate: Candidate) -> Attempt:
        patch = self.change.patch_for(candidate.tree) or ""
        if refusal := self._objection(candidate, patch):
            outcome = TrialOutcome(refusal)
        elif patch in self._outcomes:
            outcome = self._outcomes[patch]
        else:
            self._check_caps()
            result = self.steps.trial(self.found.request, self._trial(candidate, patch))
            self.costs.append(result.cost)
            outcome = self._outcomes[patch] = result.outcome
        return Attempt(candidate.source, candidate.description, outcome, patch, candidate.guarded)

    def _objection(self, candidate: Candidate, patch: str) -> str | None:
        if candidate.tree == self.change.tested.tree:
            return "It changes nothing."
        if not (at_head := applied(self.change.repository, self.found.request.head, patch)):
            if self.found.request.merge_into:
                return "It does not apply to head as text. Merge the base branch in, and ask again."
            return "It can't be written as a diff of text."
        if len(patch) > _LONGEST_PATCH:
            return f"Its diff has over {_LONGEST_PATCH:,} characters."
        return rules.objection(self.change, self.found, candidate, at_head)

    def _trial(self, candidate: Candidate, patch: str) -> Trial:
        """Of the files that the patch may affect, those that the change edits go first."""
        found, repository, tested = self.found, self.change.repository, self.change.tested.tree
        assert found.device
        affected = scope_of(repository, tested, candidate.tree, _MOST_AUDITED).files
        edited = changed_files(repository, found.request.base, tested)
        present = Snapshot(repository, candidate.tree).paths
        others = [path for path in affected if path in present and path not in found.files]
        others.sort(key=lambda path: path not in edited)
        return Trial(
            found.request.head,
            patch,
            found.runs,
            found.passes,
            found.device,
            candidate.guarded,
            found.files,
            tuple(others[:_MOST_OTHER_FILES]),
            tuple(dict.fromkeys((*found.files, *affected))),
            SIMULATED,
        )

    def _check_caps(self) -> tuple[int, float]:
        """Returns the runs and the seconds that are left."""
        request = self.found.request
        runs = request.max_runs - sum(each.runs for each in self.costs)
        seconds = request.max_seconds - sum(each.seconds for each in self.costs)
        if runs <= 0:
            raise _Spent(f"the cap of {request.max_runs} runs")
        if seconds <= 0:
            raise _Spent(f"the deadline of {request.max_seconds / 60:g} minutes")
        return runs, seconds


def _is_as_before(failure: FailingTest, known: dict[str, FailingTest]) -> bool:
    """Only lines are compared, since each run has a folder of its own."""

    def shape(each: FailingTest) -> object:
        return each.cause, [frame.line for frame in each.frames]

    return failure.test in known and shape(failure) == shape(known[failure.test])


def _undoing(places: Sequence[Lines], among: int) -> str:
    share = f"{len(places)} of the change's {counted(among, 'hunk')}"
    named = ", ".join(f"`{each}`" for each in places[:5]) + (" and more" if places[5:] else "")
    return (
        f"Undo {'all of the change' if len(places) == among else share}: {named}. "
        "What those lines were meant to do is lost."
    )
