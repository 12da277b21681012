"""Lays out the chart of causes. Widths are percentages, so its text keeps its size on a phone."""

import itertools
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from bot.store.reports.failures import NO_CAUSE

_HEIGHT = 190  # pixels
_COLOURS = 7  # as many as style.css has; more could not be told apart
_MOST_GRID_LINES = 4
_MOST_DATES = 6


@dataclass(frozen=True)
class Series:
    cause: str | None  # None for all the rare ones together
    title: str
    colour: str  # a class in style.css
    jobs: list[int]  # on each day


@dataclass(frozen=True)
class Bar:
    series: Series
    day: date
    jobs: int
    x: float
    y: float
    height: float

    @property
    def label(self) -> str:
        return f"{self.day:%d %b}, {self.series.title}: {self.jobs:,}"


@dataclass(frozen=True)
class Chart:
    days: list[date]
    series: list[Series]  # from the bottom up
    height = _HEIGHT

    @property
    def bar_width(self) -> float:
        return round(76 / len(self.days), 2)

    @property
    def grid(self) -> list[tuple[int, float]]:
        """Round numbers of jobs, each with its y."""
        top, step = self._scale
        return [(jobs, round(_HEIGHT * (1 - jobs / top), 1)) for jobs in range(0, top + 1, step)]

    @property
    def dates(self) -> list[tuple[date, float]]:
        """A few, each with the x of its bar's middle. The last is today."""
        count = len(self.days)
        shown = range(count - 1, -1, -(count // _MOST_DATES + 1))
        return [(self.days[at], round(100 * (at + 0.5) / count, 2)) for at in shown]

    @property
    def bars(self) -> list[Bar]:
        bars, pixels = [], _HEIGHT / self._scale[0]
        for at, day in enumerate(self.days):
            x, y = round(100 * (at + 0.12) / len(self.days), 2), float(_HEIGHT)
            for series in (each for each in self.series if each.jobs[at]):
                height = series.jobs[at] * pixels
                y -= height
                bars.append(Bar(series, day, series.jobs[at], x, round(y, 2), round(height, 2)))
        return bars

    @property
    def _scale(self) -> tuple[int, int]:
        tallest = max(map(sum, zip(*(each.jobs for each in self.series), strict=True)))
        steps = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
        step = next(step for step in steps if step * _MOST_GRID_LINES >= tallest)
        return -(-tallest // step) * step, step


def chart(
    counts: Mapping[str, Mapping[int, int]], days: range, titles: Mapping[str, str]
) -> Chart | None:
    """`counts` are jobs by cause and day, from 1970. None if nothing failed on these `days`."""
    jobs = Counter({(cause, day): n for cause in counts for day, n in counts[cause].items()})
    totals = Counter[str]()
    for (cause, _), count in sorted(jobs.items()):
        totals[cause] += count

    def daily(*causes: str) -> list[int]:
        return [sum(jobs[cause, day] for cause in causes) for day in days]

    named = [cause for cause, _ in totals.most_common() if cause != NO_CAUSE]
    series = [
        Series(cause, titles.get(cause, cause), f"c{rank}", daily(cause))
        for rank, cause in enumerate(named[:_COLOURS], start=1)
    ]
    if rare := named[_COLOURS:]:
        title = f"{len(rare)} other causes" if rare[1:] else titles.get(rare[0], rare[0])
        series.append(Series(None if rare[1:] else rare[0], title, "rare", daily(*rare)))
    if NO_CAUSE in totals:
        series.append(Series(NO_CAUSE, titles[NO_CAUSE], "none", daily(NO_CAUSE)))
    dates = [date(1970, 1, 1) + timedelta(day) for day in days]
    return Chart(dates, series) if series else None
