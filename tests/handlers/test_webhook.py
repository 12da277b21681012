import hmac
import json
from dataclasses import replace
from unittest.mock import Mock

import pytest

from bot.engine import DurableQueue
from bot.operations import dispatcher
from bot.store.database import Database
from handlers.events import router
from handlers.events.payloads import CommentEvent
from handlers.web import create_app
from tests.harness import MAINTAINER


def post(service, body, signed_with=None, **headers):
    digest = hmac.new((signed_with or "").encode(), body, "sha256").hexdigest()
    headers = {"X-GitHub-Event": "issue_comment", "X-GitHub-Delivery": "d-1"} | headers
    if signed_with is not None:
        headers["X-Hub-Signature-256"] = f"sha256={digest}"
    return create_app(service).test_client().post("/webhook", data=body, headers=headers)


def help_request(sheriff):
    issue = sheriff.watch().open_issue("A question")
    sheriff.ask(issue, "!help")
    (delivery,) = (
        delivery
        for delivery in sheriff.github.deliveries
        if delivery.payload.get("comment", {}).get("id") == issue.comments[0].id
    )
    return issue, delivery


def test_a_bad_or_missing_signature_gets_401(sheriff):
    assert post(sheriff.service, b"{}").status_code == 401
    assert post(sheriff.service, b"{}", signed_with="guess").status_code == 401
    assert post(sheriff.service, b"{}", **{"X-Hub-Signature-256": "sha256=é"}).status_code == 401


@pytest.mark.parametrize("body", [b"payload=%7B%7D", b"", b"[1]", b"\xff", b"[" * 100_000], ids=len)
def test_a_body_that_is_not_a_json_object_gets_400(sheriff, body):
    answer = post(sheriff.service, body, sheriff.github.webhook_secret)
    assert answer.status_code == 400
    assert "Set the webhook's content type to application/json" in answer.json["error"]


def test_a_payload_of_the_wrong_shape_gets_400(sheriff):
    body = json.dumps({"action": "created", "repository": {"full_name": sheriff.watch().full_name}})
    answer = post(sheriff.service, body.encode(), sheriff.github.webhook_secret)
    assert answer.status_code == 400
    assert answer.json == {"error": "The payload is not as GitHub sends it: issue: Field required."}


def test_a_body_larger_than_github_sends_gets_413(sheriff):
    assert post(sheriff.service, b" " * (25 * 2**20 + 1), "any").status_code == 413


def test_without_a_secret_nothing_is_taken(sheriff):
    environment = replace(sheriff.service.environment, webhook_secret=None)
    answer = post(replace(sheriff.service, environment=environment), b"{}", signed_with="")
    assert answer.status_code == 503
    assert "GITHUB_WEBHOOK_SECRET" in answer.json["error"]


def test_a_redelivery_does_nothing_twice(sheriff):
    issue, delivery = help_request(sheriff)
    calls = len(sheriff.github.requests)
    sheriff.github.redeliver(delivery)
    sheriff.settle()
    assert (delivery.status, sheriff.github.deliveries[-1].status) == (202, 202)
    assert len(sheriff.github.requests) == calls
    assert len(sheriff.comments(issue)) == 1


def test_the_same_comment_under_a_new_delivery_id_gets_no_second_reply(sheriff):
    issue, delivery = help_request(sheriff)
    body = json.dumps(delivery.payload).encode()
    assert post(sheriff.service, body, sheriff.github.webhook_secret).json == {"jobs": 1}
    sheriff.settle()
    assert len(sheriff.comments(issue)) == 1


def test_a_delivery_is_stored_whole_or_not_at_all(sheriff, monkeypatch):
    issue, delivery = help_request(sheriff)
    payload = delivery.payload | {"comment": delivery.payload["comment"] | {"id": 987654}}
    monkeypatch.setattr(dispatcher, "record_done", Mock(side_effect=OSError))
    answer = post(sheriff.service, json.dumps(payload).encode(), sheriff.github.webhook_secret)
    sheriff.settle()
    assert answer.status_code == 503
    assert len(sheriff.comments(issue)) == 1


def test_a_delivery_that_cannot_be_stored_gets_503(sheriff, tmp_path):
    _, delivery = help_request(sheriff)
    broken = replace(
        sheriff.service, queue=DurableQueue(Database(f"sqlite:///{tmp_path}/gone/sheriff.db"))
    )
    body = json.dumps(delivery.payload).encode()
    assert post(broken, body, sheriff.github.webhook_secret).status_code == 503
    assert create_app(broken).test_client().get("/healthz").status_code == 503
    assert create_app(sheriff.service).test_client().get("/healthz").status_code == 200


class Fussy(CommentEvent):
    absent: int


@pytest.mark.parametrize("kind", [CommentEvent, Fussy])
def test_one_features_fault_loses_no_other_features_jobs(sheriff, monkeypatch, kind):
    monkeypatch.setattr(router, "_ROUTES", list(router._ROUTES))
    router.on(kind)(lambda event, policy: 1 / 0 if event.sender == MAINTAINER else ())
    issue, _ = help_request(sheriff)
    assert len(sheriff.comments(issue)) == 1
    assert sheriff.faults
    sheriff.faults.clear()


def test_a_repository_that_is_not_listed_is_ignored(sheriff, caplog):
    repo = sheriff.github.create_repository("acme/unlisted")
    repo.grant(MAINTAINER, "write")
    assert sheriff.ask(repo.open_issue("A question"), "!help") is None
    assert caplog.text.count("Ignoring acme/unlisted, which config.yaml does not list") == 1
