"""Workflows, and dispatching one."""

from tests.fake_github.actions import definition
from tests.fake_github.actions.dispatch import dispatch
from tests.fake_github.api import route
from tests.fake_github.payloads import runs as payloads
from tests.fake_github.refusals import Refusal, first
from tests.fake_github.routes.runs import page_of_runs


@route("GET", "~/actions/workflows", "actions:read")
def list_workflows(call):
    return call.counted_page("workflows", _workflows(call.repo), payloads.workflow)


@route("GET", "~/actions/workflows/<name>", "actions:read")
def get_workflow(call, name):
    return payloads.workflow(_workflow(call.repo, name))


@route("GET", "~/actions/workflows/<name>/runs", "actions:read")
def list_workflow_runs(call, name):
    workflow = _workflow(call.repo, name)
    return page_of_runs(call, [run for run in call.repo.runs if run.workflow is workflow])


@route("POST", "~/actions/workflows/<name>/dispatches", "actions:write")
def create_dispatch(call, name):
    workflow, (ref,) = _workflow(call.repo, name), call.required("ref")
    if "return_run_details" in call.body and not call.github.returns_run_details:
        raise Refusal(422, 'Invalid request.\n\n"return_run_details" is not a permitted key.')
    run = dispatch(workflow, ref, call.body.get("inputs") or {}, call.login)
    if call.body.get("return_run_details"):
        return {"workflow_run_id": run.id, "run_url": run.url, "html_url": run.html_url}
    return 204, None


def _workflows(repo):
    """Those on the default branch, and those that have run."""
    tip = repo.branches.get(repo.default_branch, repo.default_branch)
    for *_, path in repo.store.entries(tip, ".github/workflows/"):
        if path.endswith((".yml", ".yaml")) and path not in repo.workflows:
            repo.workflow(path, definition.read(repo, repo.default_branch, path).get("name", path))
    return list(repo.workflows.values())


def _workflow(repo, name):
    return first(w for w in _workflows(repo) if name in (str(w.id), w.path.rpartition("/")[2]))
