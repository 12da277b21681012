import signal
import socket
from collections.abc import Mapping

import click
from flask import Flask
from gunicorn.app.base import BaseApplication

from bot.engine import Worker
from bot.errors import BadInput
from bot.jobs.lanes import device_lanes, lanes_for
from bot.service import Service
from bot.setup.invitation import Invitation
from handlers.startup import invite_to_setup, open_service, stop_and_exit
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
    if not service.environment.has_credentials:
        Invitation.standing(service.environment.data)  # after the fork, a refusal is a traceback
    lanes = lanes_for(service.config) | device_lanes(service.config, labels)
    _Server(service, lanes, _listen(host, port)).run()


def _address_of(listener: socket.socket) -> str:
    """As a browser on this machine would name it."""
    host, port = listener.getsockname()[:2]
    if host in ("0.0.0.0", "::"):
        return f"localhost:{port}"
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _listen(host: str, port: int) -> socket.socket:
    """gunicorn would try for five seconds, and not say what to do."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host.strip("[]"), port), family=family)
    except OSError as error:
        reason = (error.strerror or "").partition(" (")[0]
        raise BadInput(
            f"Can't listen on {host}, port {port}: {reason}. Choose another --port or --host."
        ) from error


class _Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, service: Service, lanes: Mapping[str, int], listener: socket.socket) -> None:
        self._service, self._lanes, self._address = service, lanes, _address_of(listener)
        self._descriptor = listener.detach()
        self._app = create_app(service)
        self._worker: Worker | None = None
        super().__init__()

    def load_config(self) -> None:
        self.cfg.set("bind", f"fd://{self._descriptor}")
        self.cfg.set("workers", 1)
        self.cfg.set("threads", 8)
        self.cfg.set("control_socket_disable", True)
        self.cfg.set("worker_exit", self._stop_jobs)

    def load(self) -> Flask:
        """Called after the fork, which threads would not survive."""
        # Ctrl-C arrives twice, from the terminal and from gunicorn's master. Under gunicorn's own
        # handler, the second would cut short the exit that the first began.
        for request in (signal.SIGINT, signal.SIGQUIT):
            signal.signal(request, signal.getsignal(signal.SIGTERM))
        self._worker = self._service.work(self._lanes)
        invite_to_setup(self._service, self._address)  # last, so that no log line buries it
        return self._app

    def _stop_jobs(self, arbiter: object, process: object) -> None:
        if self._worker:
            stop_and_exit(self._worker)
