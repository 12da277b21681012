import logging
import os
import signal
import threading
from contextlib import suppress
from pathlib import Path

import click

from bot.jobs.lanes import device_lanes, lanes_for
from handlers.startup import open_service, stop_and_exit

_NICENESS = 10


@click.command()
@click.option(
    "--device",
    "labels",
    multiple=True,
    metavar="LABEL",
    help="Take only the work of the local runner with this name.",
)
def worker(labels: tuple[str, ...]) -> None:
    """Run the jobs that the web process stores."""
    _lower_priority()
    service = open_service()
    lanes = device_lanes(service.config, labels) or lanes_for(service.config)
    stop = threading.Event()
    for request in (signal.SIGINT, signal.SIGTERM):
        signal.signal(request, lambda *_: stop.set())
    running = service.work(lanes)
    logging.getLogger(__name__).info("Taking work from: %s", ", ".join(lanes))
    stop.wait()
    stop_and_exit(running)


def _lower_priority() -> None:
    """On a machine that it shares, the web process answers GitHub first."""
    os.nice(_NICENESS)
    if os.getsid(0) == os.getpid():  # Linux may share the CPU by session, whatever is nice in one
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(_NICENESS))
