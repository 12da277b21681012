"""What a dry run would have posted, as HTML. It may quote anyone, so little is let through."""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from handlers.web.dashboard.text import clean, web_address

_OWN_TAGS = re.compile(r"&lt;(/?(?:details|summary|sub)|details open)&gt;")
_ESCAPED = re.compile(r"\\(&lt;|&gt;|&amp;|[\\`*\[\]|~$_#+=-])")  # as `bot.comments.markdown` does


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        return bool(web_address(url))


def _html(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    """Stays text, but for the few bare tags that Sheriff's own comments use."""
    return _OWN_TAGS.sub(r"<\1>", _ESCAPED.sub(r"\1", str(escape(tokens[at].content))))


def _bare_tag(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    """Headings rank below the page's own. A cell's alignment is a style, which no page allows."""
    token = tokens[at]
    tag = "h3" if re.fullmatch(r"h\d", token.tag) else token.tag
    return f"<{tag}>" if token.nesting == 1 else f"</{tag}>"


_parser = (
    _Parser("commonmark", {"breaks": True}).enable(["table", "strikethrough"]).disable("image")
)
for _rule in ("html_block", "html_inline"):
    _parser.add_render_rule(_rule, _html)
for _rule in ("heading_open", "heading_close", "th_open", "td_open"):
    _parser.add_render_rule(_rule, _bare_tag)


def rendered(text: str) -> Markup:
    return Markup(_parser.render(clean(text)))
