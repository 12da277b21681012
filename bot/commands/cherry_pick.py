from typing import Annotated

from bot.commands.command import Arg, Command

_CLASSES = ("regression", "critical", "fixnewfeature", "docs", "release")


class CherryPick(Command):
    """Opens a pull request with this change on each branch; `release/*` names several.
    Before the merge, it waits for it. `URL` names another pull request or a commit."""

    word = "cherry-pick"
    source: Annotated[str | None, Arg("URL", shape=r"https?://\S+")] = None
    onto: Annotated[
        tuple[str, ...], Arg("BRANCH", ("--onto", "--into"), shape="(?!https?://).+", commas=True)
    ]
    classification: Annotated[
        str | None, Arg("CLASS", ("-c", "--classification"), choices=_CLASSES)
    ] = None
    fixes: Annotated[str | None, Arg("URL", ("--fixes",), shape=r"https?://\S+|#\d+")] = None
    with_prerequisites: Annotated[bool, Arg(flags=("--with-prerequisites",))] = False
    force: Annotated[bool, Arg(flags=("--force",))] = False
