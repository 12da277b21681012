import hashlib
import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


@pytest.fixture
def received(github, pr):
    """What a receiver has been sent, as (headers, body)."""
    received = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response_only(202)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        github.webhook_url = f"http://127.0.0.1:{server.server_port}/webhook"
        yield received
        server.shutdown()


def test_a_comment_is_delivered_signed_before_it_returns(github, pr, received):
    pr.comment("ada", "héllo")
    ((headers, body),) = received
    digest = hmac.new(github.webhook_secret.encode(), body, hashlib.sha256).hexdigest()
    assert headers["X-Hub-Signature-256"] == f"sha256={digest}"
    assert (headers["X-GitHub-Event"], json.loads(body)["comment"]["body"]) == (
        "issue_comment",
        "héllo",
    )
    assert (github.deliveries[-1].guid, github.deliveries[-1].status) == (
        headers["X-GitHub-Delivery"],
        202,
    )


def test_the_apps_own_writes_come_back_in_order(github, pr, remote, received):
    remote.get_issue(pr.number).create_comment("One").edit("Two")
    remote.get_pull(pr.number).edit(body="Three", state="closed")
    github.settle()
    assert [json.loads(body)["action"] for _, body in received] == [
        "created",
        "edited",
        "edited",
        "closed",
    ]


def test_lost_deliveries_are_listed_and_redelivered(github, pr, received, call, jwt):
    github.drop_webhooks("issue_comment", times=2)
    for text in ("lost", "lost too", "arrives"):
        pr.comment("ada", text)
    first_page = call("GET", "/app/hook/deliveries?per_page=2", jwt)
    (oldest,) = call("GET", first_page.links["next"]["url"], jwt).json()
    assert [each["status_code"] for each in (*first_page.json(), oldest)] == [202, 0, 0]
    whole = call("GET", f"/app/hook/deliveries/{oldest['id']}", jwt).json()
    assert whole["request"]["payload"]["comment"]["body"] == "lost"

    call("POST", f"/app/hook/deliveries/{oldest['id']}/attempts", jwt)
    github.settle()
    assert [headers["X-GitHub-Delivery"] == oldest["guid"] for headers, _ in received] == [
        False,
        True,
    ]


def test_a_push_lists_its_commits_and_files(github, repo):
    before = repo.branches["main"]
    sha = repo.commit("main", {"a.txt": None, "b.txt": ""}, "Swap")
    payload = github.deliveries[-1].payload
    assert (payload["before"], payload["after"], payload["forced"]) == (before, sha, False)
    assert [(c["message"], c["added"], c["removed"]) for c in payload["commits"]] == [
        ("Swap", ["b.txt"], ["a.txt"])
    ]


def test_every_change_to_a_pull_request_is_announced(github, repo, pr):
    repo.create_branch("release", "main")
    github.deliveries.clear()
    pr.set_draft(True)
    pr.set_draft(False)
    pr.label("ci")
    pr.unlabel("ci")
    pr.set_milestone("2.7")
    pr.set_milestone(None)
    pr.retarget("release")
    pr.comment("ada", "Oops").delete()
    assert " ".join(each.action for each in github.deliveries) == (
        "converted_to_draft ready_for_review labeled unlabeled milestoned demilestoned edited created deleted"
    )
