import logging
import os
import signal
import threading

import click

from bot.jobs.lanes import device_lanes, lanes_for
from handlers.startup import open_service, stop_and_exit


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
    os.nice(5)  # on a machine that it shares, the web process answers GitHub first
    service = open_service()
    lanes = device_lanes(service.config, labels) or lanes_for(service.config)
    stop = threading.Event()
    for request in (signal.SIGINT, signal.SIGTERM):
        signal.signal(request, lambda *_: stop.set())
    running = service.work(lanes)
    logging.getLogger(__name__).info("Taking work from: %s", ", ".join(lanes))
    stop.wait()
    stop_and_exit(running)
