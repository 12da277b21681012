"""Finds a log among what people wrote in an issue."""

import html
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from io import BytesIO

from markdown_it import MarkdownIt

from bot.diagnosis.causes import Cause
from bot.diagnosis.diagnose import combine, read
from bot.diagnosis.finding import Diagnosis, Finding
from bot.errors import BadInput
from bot.logs.failure import Reading

_MOST_POSTS = 30
_MOST_BLOCKS = 10  # of one post
_MARKDOWN = MarkdownIt().disable("inline")
_PRE = re.compile(r"<pre[^<>]*>(?:<code[^<>]*>)?(.*?)(?:</code>|</pre>|\Z)", re.DOTALL)


def find_pasted_log(
    posts: Mapping[str, str], rules: Sequence[Cause] = ()
) -> tuple[str, Diagnosis] | None:
    """The key of the first post that holds a failure, and its diagnosis.

    Scripts and prose speak of errors too, so a guess counts only where nothing is surer.
    """

    @cache
    def readings(text: str) -> list[Reading]:
        try:
            return read(BytesIO(text.encode(errors="replace")), rules=rules)
        except BadInput:
            return []

    def among(texts: Sequence[str], counts: Callable[[Finding], object]) -> Diagnosis | None:
        logs = [t for t in texts if any(map(counts, combine(readings(t), rules=rules).findings))]
        return combine([r for log in logs for r in readings(log)], rules=rules) if logs else None

    items = list(posts.items())
    items = items[:-1][: _MOST_POSTS - 1] + items[-1:]  # the last opened the issue
    for in_block, in_prose in ((_is_recognised, _is_a_tools), (bool, _is_recognised)):
        for key, text in items:
            if found := among(_blocks(text), in_block) or among([text], in_prose):
                return key, found
    return None


def _blocks(text: str) -> list[str]:
    """Not indented code: that is only a part of a log that was pasted bare."""
    fenced = [token.content for token in _MARKDOWN.parse(text) if token.type == "fence"]
    return (fenced or [html.unescape(each) for each in _PRE.findall(text)])[:_MOST_BLOCKS]


def _is_a_tools(finding: Finding) -> bool:
    return finding.failures[0].reader != "general"


def _is_recognised(finding: Finding) -> bool:
    return _is_a_tools(finding) or finding.cause is not None
