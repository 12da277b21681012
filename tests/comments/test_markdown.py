import re

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.commands.lines import command_lines
from bot.comments import markdown
from bot.comments.render import _cut

GITHUB = MarkdownIt().enable(["table", "strikethrough"])
PIECES = [*"`*_[]()<>|~$&\\#!@-\n\r a", "```", "<!--", "<b>", "@team", "#12", "http://x.y", "!help"]
hostile = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@seeded
@given(hostile)
def test_text_stays_text(words):
    rendered = markdown.text(f"{words} end")
    _, inline, _ = GITHUB.parse(rendered)
    (plain,) = inline.children
    assert plain.content.replace("\N{WORD JOINER}", "") == " ".join(
        f"{words} end".replace("\r", "").split()
    )
    assert not re.search(r"@\w|#\d|://|<!--", plain.content)
    assert command_lines(rendered) == []


@seeded
@given(hostile)
def test_code_and_prose_cannot_be_broken_out_of(words):
    _, inline, _ = GITHUB.parse(f"a {markdown.code(words)} b")
    assert [child.type for child in inline.children] == ["text", "code_inline", "text"]
    _, inline, _ = GITHUB.parse(f"a {markdown.prose(words)} b")
    assert {child.type for child in inline.children} <= {"text", "code_inline"}
    assert not any(re.search(r"@\w|#\d", c.content) for c in inline.children if c.type == "text")


@seeded
@given(hostile)
def test_a_fence_cannot_be_broken_out_of(words):
    kinds = [token.type for token in GITHUB.parse(f"{markdown.block(words)}\nafter")]
    assert kinds == ["fence", "paragraph_open", "inline", "paragraph_close"]


def test_no_quoted_line_commands_another_bot():
    quoted = markdown.block(['  @pytorchbot revert -m "x" -c weird', "/retest", "!help"])
    assert not re.search(r"^ *[@/!]", quoted, re.MULTILINE)


@seeded
@given(hostile)
def test_source_cannot_be_broken_out_of(words):
    kinds = [token.type for token in GITHUB.parse(f"{markdown.source(words, 'diff')}\nafter")]
    assert kinds == ["fence", "paragraph_open", "inline", "paragraph_close"]


def test_source_stays_exact_unless_it_would_command_another_bot():
    exact = ["@@ -1 +1 @@", "@pytest.mark.skipif(x, reason='y')", "    @staticmethod", "\tx = 1 "]
    assert markdown.source(exact, "diff").split("\n")[1:-1] == exact
    assert not any(map(markdown.is_verbatim, ["@pytorchbot merge", "/retest", "<!-- x -->", "a\r"]))


def test_a_long_comment_is_cut_outside_its_fences_and_folds():
    cut = _cut("Verdict\n\n<details>\n\n```\n" + "é line\n" * 20_000 + "```\n\n</details>")
    assert (
        cut == "Verdict\n\n<details>\n\n\n</details>\n\n*The rest was cut to fit GitHub's limit.*"
    )
