"""Checks HTTP exchanges and webhook payloads against GitHub's own OpenAPI descriptions."""

import functools
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from jsonschema import Draft4Validator, Draft202012Validator, ValidationError, validators

Json = Any

_METHODS = ("get", "post", "put", "patch", "delete")
# GitHub sends these, but our copy of the description is cut down and lacks them.
_UNDESCRIBED = {"issues-edited", "issues-reopened", "issues-milestoned", "issues-demilestoned"}
# A rule of only these keywords takes every string, or every whole number, if it takes one.
_BLIND_TO_VALUE = {"type", "description", "format", "example", "examples"}


class Contract:
    """Each method returns the problems that it found, as sentences."""

    def __init__(self, folder: Path) -> None:
        self._rest = _Description(folder / "rest.json", Draft4Validator)
        self._webhooks = _Description(folder / "webhooks.json", Draft202012Validator)
        _correct(self._rest.document)
        paths = self._rest.document["paths"]
        self._operations = [
            (method.upper(), _path_pattern(template), paths[template][method])
            for template in sorted(paths, key=_literal_length, reverse=True)
            for method in _METHODS
            if method in paths[template]
        ]

    def check_request(self, method: str, path: str, query: Iterable[str], body: Json) -> list[str]:
        operation = self._operation(method, path)
        if operation is None:
            return ["no such operation"]
        known = {self._rest.follow(each)["name"] for each in operation.get("parameters", [])}
        found = [f"unknown query parameter {name}" for name in query if name not in known]
        if body is None or "requestBody" not in operation:
            return found
        if isinstance(body, list) and path.endswith("/labels"):
            body = {"labels": body}  # GitHub's manual allows a bare list, and PyGithub sends one
        found += self._rest.problems(operation["requestBody"], body, "request")
        # The description allows unknown keys, so a typo would pass. Be stricter.
        keys = self._rest.follow(self._rest.schema(operation["requestBody"])).get("properties")
        if keys and isinstance(body, dict):
            found += [f"unknown body key {key}" for key in body if key not in keys]
        return found

    def check_response(self, method: str, path: str, status: int, body: Json) -> list[str]:
        operation = self._operation(method, path)
        if (
            operation is None or status >= 400 or status in (301, 307)
        ):  # most of these aren't described
            return []
        if str(status) not in operation["responses"]:
            return [f"undocumented status {status}"]
        if body is None:
            return []
        return self._rest.problems(operation["responses"][str(status)], body, "response")

    def check_webhook(self, event: str, payload: Json) -> list[str]:
        name = "-".join(filter(None, (event, payload.get("action")))).replace("_", "-")
        described = self._webhooks.document["webhooks"].get(name)
        if described is None:
            return [] if name in _UNDESCRIBED else [f"no such webhook: {name}"]
        return self._webhooks.problems(described["post"]["requestBody"], payload, name)

    def _operation(self, method: str, path: str) -> Json:
        matches = (op for m, pattern, op in self._operations if m == method and pattern(path))
        return next(matches, None)


def shared_contract() -> Contract | None:
    """The contract under `SHERIFF_SHARED`, read once per process."""
    folder = os.environ.get("SHERIFF_SHARED")
    return _load(Path(folder) / "github-openapi") if folder else None


_load = functools.cache(Contract)


class _Description:
    def __init__(self, path: Path, dialect: Any) -> None:
        self.document = json.loads(path.read_bytes(), object_hook=_without_nullable)
        self._passed: set[tuple[int, int | type]] = set()
        keywords = {"$ref": self._check_reference, "properties": self._check_properties}
        self._validator = validators.extend(dialect, keywords)({})

    def follow(self, node: Json) -> Json:
        while "$ref" in node:
            node = functools.reduce(dict.__getitem__, node["$ref"][2:].split("/"), self.document)
        return node

    def schema(self, holder: Json) -> Json:
        return self.follow(holder).get("content", {}).get("application/json", {}).get("schema", {})

    def problems(self, holder: Json, value: Json, label: str) -> list[str]:
        errors = self._validator.evolve(schema=self.schema(holder)).iter_errors(value)
        return [f"{label} {_explain(error)}" for error in errors]

    def _check_reference(self, validator: Any, _: str, value: Json, schema: Json) -> Any:
        return validator.descend(value, self.follow(schema))

    def _check_properties(
        self, validator: Any, properties: Json, value: Json, schema: Json
    ) -> Iterator[ValidationError]:
        """Skip what has passed before: the same users and repositories fill every payload."""
        if not isinstance(value, dict):
            return
        for name, given in value.items():
            if (rule := properties.get(name)) is None:
                continue
            by_type = type(given) in (str, int) and rule.keys() <= _BLIND_TO_VALUE
            key = id(rule), type(given) if by_type else hash(repr(given))
            if key not in self._passed:
                errors = list(validator.descend(given, rule, path=name))
                if not errors:
                    self._passed.add(key)
                yield from errors


def _correct(rest: Json) -> None:
    """Where the description contradicts GitHub's own manual."""
    account = rest["components"]["schemas"]["installation"]["properties"]["account"]["anyOf"][0]
    account["anyOf"] = account.pop("allOf")  # a user or an enterprise, never both
    # A deleted account is null, as the description of the repository's own events has it.
    for name in ("labeled-issue-event", "unlabeled-issue-event"):
        fields = rest["components"]["schemas"][name]["properties"]
        fields["actor"] = {"anyOf": [fields["actor"], {"type": "null"}]}
    paths, repo = rest["paths"], "/repos/{owner}/{repo}"
    legacy_route = paths[f"{repo}/statuses/{{sha}}"]
    legacy_route["get"] = paths[f"{repo}/commits/{{ref}}/statuses"]["get"]


def _without_nullable(node: dict[str, Json]) -> dict[str, Json]:
    """OpenAPI 3.0's `nullable: true`, as plain JSON Schema."""
    if node.get("nullable") is not True:
        return node
    del node["nullable"]
    if "type" in node and not {"enum", "oneOf", "anyOf", "allOf"} & node.keys():
        return {**node, "type": [node["type"], "null"]}
    return {"anyOf": [node, {"type": "null"}]}


def _explain(error: ValidationError) -> str:
    while error.context:
        error = max(error.context, key=lambda cause: len(cause.absolute_path))
    message = error.message if len(error.message) < 200 else f"...{error.message[-100:]}"
    return f"{error.json_path}: {message}"


def _path_pattern(template: str) -> Any:
    with_slashes = re.sub(r"\{(ref|path|branch|basehead)\}|(?<=labels/)\{name\}", ".*", template)
    return re.compile(re.sub(r"\{[^}]+\}", "[^/]+", with_slashes)).fullmatch


def _literal_length(template: str) -> int:
    return len(re.sub(r"\{[^}]+\}", "", template))
