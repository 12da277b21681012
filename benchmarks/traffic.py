"""A busy repository's webhooks, and a sender that keeps its pace however slow the answers are."""

import http.client
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from urllib.parse import urlsplit

from tests.fake_github.webhooks import body_of
from tests.flows.diagnosis.ci import PASS, failing
from tests.flows.lab import propose
from tests.harness import AUTHOR

_PULLS = 10  # that the traffic is about
_SHARES = {  # in per cent. The last three need no job.
    "push": 20,
    "pull request pushed to": 10,
    "pull request closed": 3,
    "job failed": 15,
    "run ended": 10,
    "status": 10,
    "command": 2,
    "job started": 15,
    "job passed": 10,
    "remark": 5,
}


@dataclass(frozen=True)
class Webhook:
    headers: dict
    body: bytes


def record(repo, count, random):
    """Real events on a few pull requests, repeated under new ids."""
    repo.github.app.events.add("status")
    stories = [_story(repo, number) for number in range(_PULLS)]
    webhooks = []
    for kind in random.choices(list(_SHARES), list(_SHARES.values()), k=count):
        delivery = random.choice(stories)[kind]
        headers = repo.github.courier.headers(delivery) | {"X-GitHub-Delivery": str(uuid.uuid4())}
        webhooks.append(Webhook(headers, body_of(delivery)))
    return webhooks


def send(url, webhooks, rate):
    """Each one's status, and the seconds from when it was due until it was answered."""
    start, answers = time.monotonic(), []
    with ThreadPoolExecutor(10 * rate) as threads:  # GitHub waits ten seconds for an answer
        for place, webhook in enumerate(webhooks):
            due = start + place / rate
            time.sleep(max(due - time.monotonic(), 0))
            answers.append(threads.submit(_post, urlsplit(url), webhook, due))
    return [answer.result() for answer in answers]


def _post(url, webhook, due):
    connection = http.client.HTTPConnection(url.netloc, timeout=10)
    try:
        connection.request("POST", url.path, webhook.body, webhook.headers)
        response = connection.getresponse()
        response.read()
        return response.status, time.monotonic() - due
    except (OSError, http.client.HTTPException):
        return 0, time.monotonic() - due
    finally:
        connection.close()


def _story(repo, number):
    """A pull request's deliveries, by kind."""

    def last(event, action=None):
        newest_first = reversed(repo.github.deliveries)
        return next(each for each in newest_first if (each.event, each.action) == (event, action))

    pull, seen = propose(repo, f"Busy {number}", {f"busy-{number}": "one\n"}), {}
    pull.close(), pull.reopen()
    seen["pull request closed"] = last("pull_request", "closed")
    pull.push({f"busy-{number}": "two\n"})
    seen["push"], seen["pull request pushed to"] = last("push"), last("pull_request", "synchronize")
    run = pull.add_run("ci")
    run.add_job("test (cpu)", "success", PASS)
    seen["job started"] = last("workflow_job", "in_progress")
    seen["job passed"] = last("workflow_job", "completed")
    run.add_job("test (cuda)", "failure", failing())
    seen["job failed"] = last("workflow_job", "completed")
    run.complete()
    seen["run ended"] = last("workflow_run", "completed")
    repo.add_status(pull.head_sha, "docs", "success")
    seen["status"] = last("status")
    for kind, text in (("command", "!help"), ("remark", "Thanks, I'll have a look.")):
        pull.comment(AUTHOR, text)
        seen[kind] = last("issue_comment", "created")
    return seen
