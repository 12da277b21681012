"""Issues, their events, and milestones."""

from datetime import datetime

from tests.fake_github.api import route
from tests.fake_github.payloads import accounts, commits, pulls
from tests.fake_github.payloads import issues as payloads
from tests.fake_github.refusals import first, invalid

READ, WRITE = "issues|pull_requests:read", "issues|pull_requests:write"


def writable(call, issue):
    """An App needs the permission that goes with the kind: issue or pull request."""
    call.caller.require(call.repo, "pull_requests:write" if issue.is_pull else "issues:write")
    return issue


def in_state(call, things):
    return [each for each in things if call.query.get("state", "open") in ("all", each.state)]


def updated_since(call, things):
    since = datetime.fromisoformat(call.query.get("since", "1970-01-01T00:00:00Z")).timestamp()
    return [each for each in things if each.updated_at >= since]


def ordered(call, things, direction):
    time = "updated_at" if call.query.get("sort") == "updated" else "created_at"
    descending = call.query.get("direction", direction) == "desc"
    return sorted(things, key=lambda each: getattr(each, time), reverse=descending)


def label_names(labels):
    return [each["name"] if isinstance(each, dict) else each for each in labels]


def set_labels(call, issue, labels):
    names = label_names(labels)
    for name in list(issue.labels):
        if name.lower() not in map(str.lower, names):
            issue.unlabel(name, call.login)
    for name in names:
        issue.label(name, call.login)


def apply_edit(call, issue):
    body = (call.body["body"] or "") if "body" in call.body else None
    issue.edit(call.body.get("title"), body, call.login)
    if call.body.get("state") == "closed":
        issue.close(call.login, reason=call.body.get("state_reason") or "completed")
    elif call.body.get("state") == "open":
        issue.reopen(call.login)


@route("GET", "~/issues", READ)
def list_issues(call):
    issues = updated_since(call, in_state(call, call.repo.numbered))
    issues = [issue for issue in issues if _matches(call.query, issue) and not issue.transferred_to]
    return call.page(ordered(call, issues, "desc"), payloads.issue)


@route("POST", "~/issues", "issues:write")
def create_issue(call):
    (title,) = call.required("title")
    labels = label_names(call.body.get("labels", []))
    issue = call.repo.open_issue(title, call.body.get("body"), call.login, labels, _milestone(call))
    issue.assignees = call.body.get("assignees", [])
    return 201, payloads.issue(issue)


@route("GET", "~/issues/<int:number>", READ)
def get_issue(call, number):
    return payloads.issue(call.repo.issue(number))


@route("PATCH", "~/issues/<int:number>", WRITE)
def edit_issue(call, number):
    issue, milestone = writable(call, call.repo.issue(number)), _milestone(call)
    apply_edit(call, issue)
    if "labels" in call.body:
        set_labels(call, issue, call.body["labels"])
    if "milestone" in call.body:
        issue.set_milestone(milestone, call.login)
    issue.assignees = call.body.get("assignees", issue.assignees)
    return payloads.issue(issue)


@route("POST", "~/issues/<int:number>/assignees", WRITE)
def add_assignees(call, number):
    issue = writable(call, call.repo.issue(number))
    assignable = filter(call.repo.role, call.body.get("assignees", []))  # others are ignored
    issue.assignees = list(dict.fromkeys([*issue.assignees, *assignable]))
    return 201, payloads.issue(issue)


@route("GET", "~/issues/<int:number>/events", READ)
def list_events(call, number):
    return call.page(call.repo.issue(number).events, payloads.event)


@route("GET", "~/issues/<int:number>/timeline", READ)
def list_timeline(call, number):
    issue = call.repo.issue(number)
    entries = [(each.id, payloads.event(each)) for each in issue.events]
    for each in issue.comments:
        actor = accounts.user(call.github, each.author)
        entries.append((each.id, {**payloads.comment(each), "event": "commented", "actor": actor}))
    if issue.is_pull:
        entries += [
            (r.id, {**pulls.review(r), "event": "reviewed", "state": r.state.lower()})
            for r in issue.reviews
        ]
        entries += [
            (0, {**commits.git_commit(call.repo, c), "event": "committed"})
            for c in issue.comparison.commits
        ]
    return call.page(sorted(entries, key=lambda entry: entry[0]), lambda entry: entry[1])


@route("GET", "~/milestones", READ)
def list_milestones(call):
    return call.page(in_state(call, call.repo.milestones), payloads.milestone)


@route("GET", "~/milestones/<int:number>", READ)
def get_milestone(call, number):
    return payloads.milestone(first(m for m in call.repo.milestones if m.number == number))


def _milestone(call):
    """The title of the milestone that the request names by number."""
    number = call.body.get("milestone")
    titles = {str(each.number): each.title for each in call.repo.milestones}
    if number and str(number) not in titles:
        raise invalid("Issue", "invalid", field="milestone", value=number)
    return titles.get(str(number))


def _matches(query, issue):
    labels = {name.strip().lower() for name in query.get("labels", "").split(",") if name}
    milestone = ("*", str(issue.milestone.number)) if issue.milestone else ("none",)
    assignee = ("*", *issue.assignees) if issue.assignees else ("none",)
    return (
        labels <= set(map(str.lower, issue.labels))
        and query.get("creator", issue.author).lower() == issue.author.lower()
        and query.get("milestone") in (None, *milestone)
        and query.get("assignee") in (None, *assignee)
    )
