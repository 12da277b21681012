import os
from collections.abc import Mapping

import click
from flask import Flask
from gunicorn.app.base import BaseApplication

from bot.engine import Worker
from bot.flows.lanes import device_lanes, lanes_for
from bot.service import Service
from handlers.startup import open_service
from handlers.web import create_app


@click.command()
@click.option("--host", default="0.0.0.0", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    envvar="PORT",
    default=8000,
    show_default=True,
    show_envvar=True,
)
@click.option(
    "--device",
    "labels",
    multiple=True,
    metavar="LABEL",
    help="Also take the work of the local runner with this name.",
)
def serve(host: str, port: int, labels: tuple[str, ...]) -> None:
    """Run the web server and a worker together."""
    service = open_service()
    lanes = lanes_for(service.config) | device_lanes(service.config, labels)
    _Server(service, lanes, f"{host}:{port}").run()


class _Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, service: Service, lanes: Mapping[str, int], address: str) -> None:
        self._service, self._lanes, self._address = service, lanes, address
        self._worker: Worker | None = None
        super().__init__()

    def load_config(self) -> None:
        self.cfg.set("bind", self._address)
        self.cfg.set("workers", 1)
        self.cfg.set("threads", 8)
        self.cfg.set("control_socket_disable", True)
        self.cfg.set("worker_exit", self._stop_jobs)

    def load(self) -> Flask:
        """Called after the fork, which threads would not survive."""
        self._worker = self._service.work(self._lanes)
        return create_app(self._service)

    def _stop_jobs(self, arbiter: object, process: object) -> None:
        if self._worker:
            self._worker.stop()
            os._exit(0)
