"""A diagnosis as Markdown, for a job summary."""

from bot.comments.render import render
from bot.diagnosis.finding import Diagnosis


def as_markdown(diagnosis: Diagnosis) -> str:
    several = len({source for each in diagnosis.findings for source in each.sources}) > 1
    return render("diagnosis/diagnosis", diagnosis=diagnosis, files="", name_sources=several)
