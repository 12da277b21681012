"""Labels, of a repository and of an issue."""

from tests.fake_github.api import route
from tests.fake_github.payloads import issues as payloads
from tests.fake_github.refusals import Refusal, check_length, first, invalid
from tests.fake_github.routes.issues import READ, WRITE, label_names, set_labels, writable


@route("GET", "~/labels", READ)
def list_labels(call):
    return call.page(list(call.repo.labels.values()), payloads.label)


@route("POST", "~/labels", WRITE)
def create_label(call):
    (name,) = call.required("name")
    check_length("Label", "name", name, 50)
    if name.lower() in call.repo.labels:
        raise invalid("Label", "already_exists", field="name")
    label = call.repo.label(name)
    vars(label).update(call.given("color", "description"))
    return 201, payloads.label(label)


@route("GET", "~/labels/<path:name>", READ)
def get_label(call, name):
    return payloads.label(first(v for k, v in call.repo.labels.items() if k == name.lower()))


@route("GET", "~/issues/<int:number>/labels", READ)
def list_issue_labels(call, number):
    return call.page(_labels(call.repo.issue(number)), dict)


@route("POST", "~/issues/<int:number>/labels", WRITE)
def add_labels(call, number):
    issue = writable(call, call.repo.issue(number))
    for name in label_names(_sent(call)):
        issue.label(name, call.login)
    return _labels(issue)


@route("PUT", "~/issues/<int:number>/labels", WRITE)
def replace_labels(call, number):
    issue = writable(call, call.repo.issue(number))
    set_labels(call, issue, _sent(call))
    return _labels(issue)


@route("DELETE", "~/issues/<int:number>/labels/<path:name>", WRITE)
def remove_label(call, number, name):
    issue = writable(call, call.repo.issue(number))
    if name.lower() not in map(str.lower, issue.labels):
        raise Refusal(404, "Label does not exist")
    issue.unlabel(name, call.login)
    return _labels(issue)


def _sent(call):
    return call.body if isinstance(call.body, list) else call.body.get("labels", [])


def _labels(issue):
    return [payloads.label(issue.repo.label(name)) for name in issue.labels]
