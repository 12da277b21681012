"""A row of the grid as HTML. A template would take too long over hundreds of cells."""

from collections.abc import Callable, Sequence

from flask import url_for
from markupsafe import Markup, escape

from handlers.web.dashboard.grid import Cell, Grid
from handlers.web.dashboard.text import clean
from handlers.web.dashboard.visit import Visit

WORDS = {
    "passed": "Passed",
    "failed": "Failed",
    "retried": "Passed on a re-run",
    "running": "No result yet",
    "skipped": "Not run: skipped",
    "cancelled": "Not run: cancelled",
    "absent": "Not run, or not reported",
}


def row_writer(visit: Visit, grid: Grid) -> Callable[[str, Sequence[Cell]], Markup]:
    """Only failures are stops for the Tab key."""
    titles = [str(escape(clean(column.title))) for column in grid.columns]
    runs = str(escape(visit.on_github("actions", "runs")))

    def write(sha: str, cells: Sequence[Cell]) -> Markup:
        parts = []
        for title, cell in zip(titles, cells, strict=True):
            said = f'class="cell {cell.state}" title="{WORDS[cell.state]}: {title}"'
            if cell.run_id is None:
                parts.append(f'<td><span role="img" {said}></span></td>')
                continue
            address = (
                f"{runs}/{cell.run_id}/job/{cell.job_id}"
                if cell.job_id
                else f"{runs}/{cell.run_id}"
            )
            if cell.failure:
                address = escape(url_for("dashboard.failure", id=cell.failure))
            elif cell.state == "failed" and not cell.job_id:
                address = escape(visit.link("commit", sha=sha))
            stop = "" if cell.state in ("failed", "retried") else ' tabindex="-1"'
            parts.append(f'<td><a {said} href="{address}"{stop}></a></td>')
        return Markup("".join(parts))

    return write
