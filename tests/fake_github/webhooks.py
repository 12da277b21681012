"""Signed deliveries, sent in order by one thread."""

import hashlib
import hmac
import http.client
import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from urllib.parse import urlsplit

_PATIENCE = 30  # seconds, as on Enterprise Server


@dataclass(eq=False)
class Delivery:
    id: int
    event: str
    payload: dict = field(repr=False)
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))
    redelivery: bool = False
    status: int | None = None  # None: not sent; 0: sent, or lost, and never answered
    answer: str = ""
    duration: float = 0
    delivered_at: float = field(default_factory=time.time)

    @property
    def action(self):
        return self.payload.get("action")


@dataclass
class Drop:
    event: str | None
    action: str | None
    repo: object
    times: float

    def cancel(self):
        self.times = 0

    def takes(self, delivery):
        repository = delivery.payload["repository"]["id"]
        return (
            self.times > 0
            and self.event in (None, delivery.event)
            and self.action in (None, delivery.action)
            and (self.repo is None or self.repo.id == repository)
        )


class Courier:
    def __init__(self, github):
        self._github = github
        self._thread = ThreadPoolExecutor(1, "webhooks")
        self._last = None
        self.drops = []

    def post(self, delivery):
        """Queue a delivery, and give the future of its sending."""
        with self._github.lock:
            self._github.deliveries.append(delivery)
            drop = next((each for each in self.drops if each.takes(delivery)), None)
            if drop:
                drop.times -= 1
            self._last = self._thread.submit(self._deliver, delivery, lost=drop is not None)
            return self._last

    def settle(self):
        waited_for = None
        while self._last is not waited_for:
            waited_for = self._last
            waited_for.result()

    def close(self):
        self._thread.shutdown(cancel_futures=True)

    def headers(self, delivery):
        secret, body = self._github.webhook_secret.encode(), body_of(delivery)
        return {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/0000000",
            "X-GitHub-Delivery": delivery.guid,
            "X-GitHub-Event": delivery.event,
            "X-GitHub-Hook-ID": "1",
            "X-GitHub-Hook-Installation-Target-ID": str(self._github.app_id),
            "X-GitHub-Hook-Installation-Target-Type": "integration",
            "X-Hub-Signature-256": f"sha256={hmac.new(secret, body, hashlib.sha256).hexdigest()}",
        }

    def _deliver(self, delivery, lost):
        github = self._github
        if lost:
            delivery.status = 0
        elif url := github.webhook_url:
            delivery.delivered_at = time.time()
            delivery.status, delivery.answer = self._send(urlsplit(url), delivery)
            delivery.duration = time.time() - delivery.delivered_at
        if github.contract:
            github.violations.extend(
                github.contract.check_webhook(delivery.event, delivery.payload)
            )

    def _send(self, url, delivery):
        connection = http.client.HTTPConnection(url.netloc, timeout=_PATIENCE)
        try:
            connection.request("POST", url.path, body_of(delivery), self.headers(delivery))
            response = connection.getresponse()
            return response.status, response.read().decode(errors="replace")
        except (OSError, http.client.HTTPException):
            return 0, ""
        finally:
            connection.close()


def body_of(delivery):
    return json.dumps(delivery.payload, ensure_ascii=False, separators=(",", ":")).encode()
