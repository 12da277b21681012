"""A run that `workflow_dispatch` asked for: it waits in the queue until it is executed."""

import graphlib
import itertools
import threading
import traceback

from tests.fake_github.actions import definition
from tests.fake_github.actions.expressions import BadExpression, expand, holds, text
from tests.fake_github.actions.runner import Runner
from tests.fake_github.refusals import Refusal
from tests.fake_github.state.acting import action
from tests.fake_github.state.jobs import Job
from tests.fake_github.state.runs import Run


def dispatch(workflow, name, given, by):
    """The workflow must be on the default branch, but the copy at the ref is the one that runs."""
    repo, refs = workflow.repo, workflow.repo.store.refs()
    ref = next((r for r in (name, f"refs/heads/{name}", f"refs/tags/{name}") if r in refs), None)
    if ref is None:
        raise Refusal(422, f"No ref found for: {name}")
    definition.declared_inputs(definition.read(repo, repo.default_branch, workflow.path))
    document = definition.read(repo, ref, workflow.path)
    most = 25 if repo.github.returns_run_details else 10
    inputs = definition.accept_inputs(definition.declared_inputs(document), given, most)
    run = DispatchedRun(workflow, ref, by, document, inputs)
    run.enqueue()
    return run


class DispatchedRun(Run):
    def __init__(self, workflow, ref, actor, document, inputs):
        sha, branch = workflow.repo.store.resolve(ref), ref.split("/", 2)[2]
        super().__init__(workflow, sha, "workflow_dispatch", branch, actor)
        self.ref, self.document, self.inputs = ref, document, inputs
        self.title = workflow.name
        self.concurrency_group = None
        self._queued = {}  # by key in the file: the jobs that its matrix makes
        self._runner = self._thread = None

    def contexts(self):
        github, repo = self.repo.github, self.repo
        return {
            "inputs": self.inputs,
            "vars": {},
            "github": {
                "actor": self.actor,
                "api_url": github.api_url,
                "event": {"ref": self.ref, "inputs": {k: text(v) for k, v in self.inputs.items()}},
                "event_name": self.event,
                "ref": self.ref,
                "ref_name": self.branch,
                "repository": repo.full_name,
                "repository_owner": repo.owner,
                "run_attempt": str(self.latest.number),
                "run_id": str(self.id),
                "run_number": str(self.number),
                "server_url": github.web_url,
                "sha": self.head_sha,
                "workflow": self.workflow.name,
            },
        }

    def enqueue(self):
        try:
            name = text(expand(self.document.get("run-name"), self.contexts())).strip()
            self.name = self.title = name or self.title
            self._supersede()
        except BadExpression as error:
            raise Refusal(422, f"The workflow is not valid. {error}") from None
        self.request()
        self._offer_to_runners()

    @action
    def rerun(self, failed_only=False, jobs=None, by="maintainer"):
        super().rerun(failed_only, jobs, by)
        self._offer_to_runners()

    def execute(self):
        """Run the workflow to its end, here and now."""
        with self.repo.acting():
            if self.status != "queued":
                return
            self.start()
        declared, results = self.document["jobs"], {}
        graph = {key: definition.listed(job.get("needs", [])) for key, job in declared.items()}
        for key in graphlib.TopologicalSorter(graph).static_order():
            results[key] = self._execute(key, {name: results[name] for name in graph[key]})
        with self.repo.acting():
            if self.status != "completed":
                self.complete()

    def execute_in_background(self):
        self._thread = threading.Thread(target=self._execute_or_report, daemon=True)
        self._thread.start()

    def wait(self):
        if self._thread:
            self._thread.join()

    @action
    def complete(self, conclusion=None):
        if self._runner:
            self._runner.interrupt()
        super().complete(conclusion)

    def stop(self):
        if self._thread and self.status != "completed":
            self.complete("cancelled")
        self.wait()

    def _offer_to_runners(self):
        try:
            first = [key for key, job in self.document["jobs"].items() if "needs" not in job]
            self._queued = {key: self._queue(key, {}) for key in first}
        except (BadExpression, KeyError) as error:
            self.repo.github.violations.append(f"{self.workflow.path} is not valid: {error!r}")
            self.complete("startup_failure")
        if self.repo.executes_runs:
            self.execute_in_background()

    def _execute_or_report(self):
        try:
            self.execute()
        except Exception:
            self.repo.github.violations.append(f"{self.workflow.path}: {traceback.format_exc()}")
            self.complete("failure")

    def _supersede(self):
        """A concurrency group holds one run at work and one waiting."""
        setting = expand(self.document.get("concurrency"), self.contexts())
        setting = setting if isinstance(setting, dict) else {"group": setting}
        self.concurrency_group = group = setting["group"]
        peers = [run for run in self.repo.runs if isinstance(run, DispatchedRun)]
        peers = [r for r in peers if group and r.concurrency_group == group and not r.conclusion]
        for run in peers if setting.get("cancel-in-progress") else peers[1:]:
            run.cancel()

    def _queue(self, key, needs):
        """The jobs that one entry makes, each with its contexts. One that is skipped ends here."""
        spec, contexts = self.document["jobs"][key], {**self.contexts(), "needs": needs}
        results = {need["result"] for need in needs.values()} - {"success"}
        status = "failure" if "failure" in results else min(results, default="success")
        if not holds(spec.get("if"), contexts, status):
            Job(self.latest, spec.get("name", key), []).finish("skipped")
            return []
        queued = []
        for matrix in _combinations(expand(spec.get("strategy", {}).get("matrix", {}), contexts)):
            own = {**contexts, "matrix": matrix}
            default = f"{key} ({', '.join(map(text, matrix.values()))})" if matrix else key
            name = text(expand(spec.get("name", default), own))
            labels = expand(spec["runs-on"], own)
            labels = definition.listed(
                labels.get("labels", []) if isinstance(labels, dict) else labels
            )
            copied = next((job for job in self.jobs if job.name == name and job.conclusion), None)
            queued.append((copied or Job(self.latest, name, labels), own))
        return queued

    def _execute(self, key, needs):
        with self.repo.acting():
            if self.status == "completed":
                return {"result": "cancelled", "outputs": {}}
            queued = self._queued[key] if key in self._queued else self._queue(key, needs)
        outputs = {}
        for job, contexts in queued:
            self._runner = Runner(job, key, contexts)
            self._runner.work()
            outputs |= job.outputs
        conclusions = {job.conclusion for job, _ in queued}
        result = next(
            (c for c in ("failure", "cancelled", "success") if c in conclusions), "skipped"
        )
        return {"result": result, "outputs": outputs}


def _combinations(matrix):
    axes = {name: values for name, values in matrix.items() if name not in ("include", "exclude")}
    if axes and axes != matrix:
        raise BadExpression("the stand-in takes axes or `include`, but not both, and no `exclude`")
    product = itertools.product(*axes.values())
    return matrix.get("include") or [dict(zip(axes, each, strict=True)) for each in product]
