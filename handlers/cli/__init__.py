"""The `sheriff` command. Each subcommand is a module here, imported only when it is called."""

import atexit
import gc
import os
import sys
from importlib import import_module

import click

from bot.errors import BadInput

SUBCOMMANDS = {
    "diagnose": "Explain why a CI job failed.",
    "confirm": "Prove or disprove that a change breaks tests, by running them.",
    "fix": "Look for a patch that makes the failing tests pass, and prove it.",
    "audit": "Find the tests that a change breaks, hides, removes or skips, with no GPU.",
    "pick": "Cherry-pick commits onto each target, as a new branch.",
    "sync": "Sync the release branches of config.yaml now.",
    "init": "Write the workflow and the settings that run Sheriff with no server.",
    "event": "Handle the one event of a workflow run.",
    "serve": "Run the web server and a worker together.",
    "worker": "Run the jobs that the web process stores.",
    "doctor": "Check the whole set-up, and say how to fix what is wrong.",
    "workflow": "Print the workflow that runs tests on runners in GitHub Actions.",
    "migrate": "Check the settings, and bring the database up to date.",
}
_YOUNG_OBJECTS = 50_000  # before a collection; imports make many, and free none


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUBCOMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """From the table, as to import every subcommand takes seconds."""
        with formatter.section("Commands"):
            formatter.write_dl(list(SUBCOMMANDS.items()))


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="sheriff-bot")
def sheriff() -> None:
    """Explain CI failures, prove the blame, and carry fixes to release branches."""


def main() -> None:
    gc.set_threshold(_YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # so that the last collection has nothing to walk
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
