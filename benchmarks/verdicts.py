"""How often the verdicts are right, in a seeded simulation that drives the real decision.

Usage: python -m benchmarks.verdicts [--trials N]. Exits 1 if a target is missed.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from random import Random
from statistics import mean

import click

from bot.confirm.probe.model import BLAMING, Package, Request
from tests.confirm.simulation import ERROR, by_chance, chance_of, chance_of_blame_by_reruns, play

COMMITS = tuple(f"commit-{number}" for number in range(1, 33))
Row = tuple[str, bool]  # a line of the report, and whether it meets its target


def compare(
    base: float, head: float, trials: int, tests: int = 1
) -> tuple[Counter[str], list[int]]:
    """The verdicts, and how many runs each took."""
    request = Request("base", "head", tuple(f"test_{n}" for n in range(tests)), ERROR)
    behave = by_chance(Random(f"{base} {head}"), {"base": base, "head": head})
    verdicts, runs = Counter[str](), []
    for _ in range(trials):
        conclusion, observations = play(request, behave)
        verdicts[conclusion.verdict] += 1
        runs.append(sum(seen.run.purpose == "compare" for seen in observations))
    return verdicts, runs


def share(verdicts: Counter[str], *wanted: str) -> float:
    return sum(verdicts[verdict] for verdict in wanted) / verdicts.total()


def innocent_commits(trials: int) -> Iterator[Row]:
    for percent in (5, 10, 15, 20, 30, 40, 50, 60, 70, 80, 90, 95):
        verdicts, runs = compare(percent / 100, percent / 100, trials)
        blamed, flaky = share(verdicts, *BLAMING), share(verdicts, "flaky")
        # A sample of so rare an event is noisy, so the target is held against the exact chance.
        exact = chance_of(BLAMING, base=percent / 100, head=percent / 100)
        facts = f"blamed {blamed:.2%} (exactly {exact:.2%}), called flaky {flaky:.0%}"
        yield f"Innocent, flaky at {percent}%: {facts}, {mean(runs):.1f} runs", exact <= 0.01
    blamed = share(compare(0.5, 0.5, trials // 4, tests=8)[0], *BLAMING)
    yield f"Innocent, 8 tests flaky at 50%: blamed {blamed:.2%}", blamed <= 0.01


def guilty_commits(trials: int) -> Iterator[Row]:
    verdicts, runs = compare(0, 1, 1)
    yield (
        f"0% to 100%: {', '.join(verdicts)} in {runs[0]} runs",
        "regression" in verdicts and runs[0] <= 8,
    )
    for base, head, target in ((0, 0.5, 0.9), (0, 0.25, 0), (0.2, 1, 0), (0.5, 1, 0)):
        verdicts, runs = compare(base, head, trials)
        caught = share(verdicts, "regression")
        cleared = 1 - caught - share(verdicts, "inconclusive")
        facts = f"caught {caught:.1%}, cleared {cleared:.1%}, {mean(runs):.1f} runs"
        facts += f", at most {max(runs)}"
        yield (
            f"{base:.0%} to {head:.0%}: {facts}",
            not target or (caught >= target and max(runs) <= 40),
        )


def innocent_commits_by_reruns() -> Iterator[Row]:
    """Each is the worst case over every rate, and every length of CI's record."""
    cases = [(percent / 100, commits) for percent in range(2, 101, 2) for commits in range(13)]
    nightly = (Package("torch", "2.14.0.dev1", "2.14.0.dev2"),)
    steady = max(chance_of_blame_by_reruns(rate, rate, commits) for rate, commits in cases)
    moved = max(chance_of_blame_by_reruns(rate, 0, commits, nightly) for rate, commits in cases)
    broken = max(chance_of_blame_by_reruns(1, 0, commits) for commits in range(13))
    unseen = max(chance_of_blame_by_reruns(rate, 0, commits) for rate, commits in cases)
    for case, chance in {
        "at any one rate": steady,
        "made flaky or broken by a package that the logs show": moved,
        "broken by what no log shows": broken,
    }.items():
        yield f"By re-runs, innocent and {case}: blamed at most {chance:.2%}", chance <= 0.01
    # No rule can do better: four tosses of a fair coin fall as a regression's do once in sixteen.
    case = "made flaky by what no log shows"
    yield f"By re-runs, innocent and {case}: blamed at most {unseen:.2%}", unseen < 0.11


def plain_bisection(random: Random, rates: dict[str, float]) -> str:
    good, bad = -1, len(COMMITS) - 1
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (good, middle) if random.random() < rates[COMMITS[middle]] else (middle, bad)
    return COMMITS[bad]


def bisections(trials: int) -> Iterator[Row]:
    request = Request("base", COMMITS[-1], ("test",), ERROR, bisect=True, commits=COMMITS)
    for before, after, target in ((0.2, 1, 0.98), (0, 1, 1), (0, 0.5, 0)):
        random, outcomes, runs = Random(f"{before} {after}"), Counter[str](), []
        for _ in range(trials):
            guilty = random.randrange(len(COMMITS))
            rates = {"base": before} | {
                c: before if n < guilty else after for n, c in enumerate(COMMITS)
            }
            conclusion, observations = play(request, by_chance(random, rates))
            outcomes["right"] += conclusion.culprit == COMMITS[guilty]
            outcomes["wrong"] += conclusion.culprit not in (None, COMMITS[guilty])
            outcomes["plain"] += plain_bisection(random, rates) == COMMITS[guilty]
            runs.append(sum(seen.run.purpose in ("compare", "bisect") for seen in observations))
        right, wrong, plain = (outcomes[key] / trials for key in ("right", "wrong", "plain"))
        facts = f"right {right:.1%}, wrong {wrong:.1%}, {mean(runs):.1f} runs"
        facts += f"; plain bisection right {plain:.1%}"
        yield f"32 commits, {before:.0%} to {after:.0%}: {facts}", right >= target


@click.command()
@click.option("--trials", default=1000, type=click.IntRange(4), show_default=True)
def main(trials: int) -> None:
    missed = False
    by_runner = (innocent_commits(trials), guilty_commits(trials), bisections(trials // 4))
    for rows in (*by_runner, innocent_commits_by_reruns()):
        for line, met in rows:
            click.echo(line if met else f"{line}  MISSED")
            missed |= not met
    sys.exit(missed)


if __name__ == "__main__":
    main()
