import signal
import sys

import click


def exit_on_sigterm() -> None:
    """Until the command ends, so that it tidies up as it does after Ctrl-C."""
    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    click.get_current_context().call_on_close(lambda: signal.signal(signal.SIGTERM, usual))
