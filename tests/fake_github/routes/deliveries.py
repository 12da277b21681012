"""The App's webhook: its settings, its past deliveries, and redelivery."""

from tests.fake_github.api import route
from tests.fake_github.payloads.accounts import timestamp
from tests.fake_github.refusals import first


@route("GET", "/app/hook/config", "app")
def get_config(call):
    url = call.github.webhook_url
    fixed = {"content_type": "json", "insecure_ssl": "0", "secret": "********"}
    return {**fixed, **({"url": url} if url else {})}


@route("GET", "/app/hook/deliveries", "app")
def list_deliveries(call):
    """Newest first, and paged by a cursor: there is no `page` and no last link."""
    size = min(call.query.get("per_page", 30, int), 100)
    cursor = int(call.query.get("cursor", "v1_0").removeprefix("v1_"))
    found = [
        each
        for each in sorted(_attempted(call), key=lambda each: -each.id)
        if (not cursor or each.id <= cursor) and call.query.get("status") in (None, _class_of(each))
    ]
    if len(found) > size:
        call.link({"next": {"cursor": f"v1_{found[size].id}"}})
    return list(map(_summary, found[:size]))


@route("GET", "/app/hook/deliveries/<int:number>", "app")
def get_delivery(call, number):
    delivery = _delivery(call, number)
    return {
        **_summary(delivery),
        "request": {"headers": call.github.courier.headers(delivery), "payload": delivery.payload},
        "response": {"headers": {}, "payload": delivery.answer},
    }


@route("POST", "/app/hook/deliveries/<int:number>/attempts", "app")
def redeliver(call, number):
    call.github.redeliver(_delivery(call, number), wait=False)
    return 202, {}


def _class_of(delivery):
    """GitHub names no class for an attempt that got no answer."""
    return delivery.status and ("success" if delivery.status < 400 else "failure")


def _attempted(call):
    return [each for each in list(call.github.deliveries) if each.status is not None]


def _delivery(call, number):
    return first(each for each in _attempted(call) if each.id == number)


def _summary(delivery):
    code = delivery.status
    failure = f"Invalid HTTP Response: {code}" if code else "failed to connect to host"
    return {
        "id": delivery.id,
        "guid": delivery.guid,
        "event": delivery.event,
        "action": delivery.action,
        "redelivery": delivery.redelivery,
        "delivered_at": timestamp(delivery.delivered_at),
        "duration": round(delivery.duration, 2),
        "status": "OK" if 200 <= code < 300 else failure,
        "status_code": code,
        "installation_id": delivery.payload["installation"]["id"],
        "repository_id": delivery.payload["repository"]["id"],
    }
