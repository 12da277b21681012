"""Fills the templates. Whatever a template prints is escaped, unless a filter has made it safe."""

import shlex

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt

from bot.comments import markdown
from bot.words import counted

# GitHub allows 65,535 characters for a check and one more for a comment; the rest is for our id.
LIMIT = 65_000


_templates = Environment(
    loader=PackageLoader("bot.comments"),
    undefined=StrictUndefined,
    finalize=markdown.text,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "block": markdown.block,
    "cell": markdown.cell,
    "code": markdown.code,
    "link": markdown.link,
    "prose": markdown.prose,
    "source": markdown.source,
    "url": markdown.url,
    "quoted": shlex.quote,
    "counted": counted,
    "unmarked": lambda line: line.removeprefix("E ").strip(),  # less pytest's margin
    "safe": markdown.Markdown,  # for a macro's text, which is escaped already
    "short": lambda sha: sha[:7],
}
_templates.tests["verbatim"] = markdown.is_verbatim


def render(template: str, /, **facts: object) -> markdown.Markdown:
    """`template` is a path under templates/, less `.md.j2`. Share parts with `include`."""
    filled = _templates.get_template(f"{template}.md.j2").render(facts).strip()
    return markdown.Markdown(filled if len(filled.encode()) <= LIMIT else _cut(filled))


def _cut(text: str) -> str:
    """Keep the whole lines that fit, less any fence that they would leave open."""
    lines = text.encode()[: LIMIT - 200].decode(errors="ignore").split("\n")[:-1]
    blocks = MarkdownIt().disable("inline").parse("\n".join(lines))
    if blocks and blocks[-1].type == "fence" and blocks[-1].map:
        del lines[blocks[-1].map[0] :]
    kept = "\n".join(lines)
    html = "".join(block.content for block in blocks if block.type == "html_block")
    folds = "\n\n</details>" * (html.count("<details") - html.count("</details>"))
    return f"{kept}{folds}\n\n*The rest was cut to fit GitHub's limit.*"
