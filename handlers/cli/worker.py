import os
import signal
import threading

import click

from bot.flows.lanes import lanes_for
from handlers.startup import open_service


@click.command()
def worker() -> None:
    """Run the jobs that the web process stores."""
    service = open_service()
    stop = threading.Event()
    for request in (signal.SIGINT, signal.SIGTERM):
        signal.signal(request, lambda *_: stop.set())
    running = service.work(lanes_for(service.config))
    stop.wait()
    running.stop()
    os._exit(0)
