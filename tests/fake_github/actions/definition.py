"""A workflow file, and the inputs that it accepts."""

import json

import yaml

from tests.fake_github.actions.expressions import text
from tests.fake_github.refusals import Refusal

_MOST_CHARACTERS = 65_535


def read(repo, revision, path):
    """The workflow as a mapping, which is empty if the file is missing or broken."""
    try:
        document = yaml.safe_load(repo.store.read(revision, path) or "")
    except yaml.YAMLError:
        return {}
    return document if isinstance(document, dict) else {}


def listed(value):
    return value if isinstance(value, list) else [value]


def triggers_of(workflow):
    triggers = workflow.get("on", workflow.get(True))  # YAML 1.1 reads a bare `on` as true
    return triggers if isinstance(triggers, dict) else dict.fromkeys(listed(triggers))


def declared_inputs(workflow):
    triggers = triggers_of(workflow)
    if "workflow_dispatch" not in triggers:
        raise Refusal(422, "Workflow does not have 'workflow_dispatch' trigger")
    return (triggers["workflow_dispatch"] or {}).get("inputs") or {}


def accept_inputs(declared, given, most):
    """The `inputs` context: what was given, with defaults, or a 422."""
    if len(declared) > most or len(given) > most:
        raise Refusal(
            422, f"you may only define up to {most} `inputs` for a `workflow_dispatch` event"
        )
    if unexpected := [name for name in given if name not in declared]:
        raise Refusal(422, f"Unexpected inputs provided: {json.dumps(unexpected)}")
    if len(json.dumps(given, ensure_ascii=False, separators=(",", ":"))) > _MOST_CHARACTERS:
        raise Refusal(422, "inputs are too large.")
    return {name: _accept(name, spec or {}, given.get(name)) for name, spec in declared.items()}


def _accept(name, spec, given):
    if isinstance(given, dict | list):
        raise Refusal(422, f"Invalid value for input '{name}'")
    value, kind = text(given) or text(spec.get("default")), spec.get("type")
    if not value and spec.get("required"):
        raise Refusal(422, f"Required input '{name}' not provided")
    allowed = {"boolean": ["true", "false"], "choice": spec.get("options", [])}.get(kind)
    if value and allowed and value not in map(text, allowed):
        message = f"Provided value '{value}' for input '{name}' not in the list of allowed values"
        raise Refusal(422, message)
    return value == "true" if kind == "boolean" else value
