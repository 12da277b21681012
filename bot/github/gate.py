"""What the merge gate must know beyond a commit's runs."""

from urllib.parse import quote

from bot.github.client import GitHub
from bot.github.refusals import NotFound


def tip_of(github: GitHub, branch: str) -> str | None:
    try:
        return str(github.get(f"/git/ref/heads/{quote(branch)}")["object"]["sha"])
    except NotFound:
        return None
