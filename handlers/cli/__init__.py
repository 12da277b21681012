"""The `sheriff` command. Each subcommand is a module here, imported only when it is called."""

import os
import sys
from importlib import import_module

import click

from bot.errors import BadInput

SUBCOMMANDS = (
    "diagnose",
    "confirm",
    "audit",
    "pick",
    "sync",
    "serve",
    "worker",
    "doctor",
    "workflow",
    "migrate",
)


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUBCOMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="sheriff-bot")
def sheriff() -> None:
    """Explain CI failures, prove the blame, and carry fixes to release branches."""


def main() -> None:
    try:
        sys.exit(sheriff.main(prog_name="sheriff", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as bare:
        click.echo(bare.format_message())
    except click.ClickException as mistake:
        _refuse(mistake.format_message())
    except BadInput as mistake:
        _refuse(str(mistake))
    except click.Abort:
        sys.exit(130)
    except Exception:
        sys.excepthook(*sys.exc_info())
        sys.exit(os.EX_SOFTWARE)  # Python's own 1 would read as "the change is to blame"


def _refuse(reason: str) -> None:
    click.echo(f"sheriff: {' '.join(reason.splitlines())}", err=True)
    sys.exit(2)
