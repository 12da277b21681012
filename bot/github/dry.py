"""The client in a dry run: it reads from GitHub, and sends it nothing else.

A write is recorded, and answered as GitHub would answer it. What it would have made is there to
be read back, so a flow that looks before it writes goes on just as it would in earnest.
"""

import re
from dataclasses import replace
from typing import Any, Self

from bot.errors import BadInput
from bot.github import stand_ins
from bot.github.client import GitHub
from bot.github.credentials import Credentials
from bot.github.effects import effect_of
from bot.github.wording import Json, Wording
from bot.store.stand_ins import FIRST_NUMBER, DryRunStore


class DryGitHub(GitHub):
    def __init__(
        self,
        credentials: Credentials,
        repo: str,
        dry_store: DryRunStore,
        installed_on: str | None = None,
    ) -> None:
        super().__init__(credentials, repo, installed_on)
        self._dry_store = dry_store

    @property
    def can_sign(self) -> bool:
        return False

    def elsewhere(self, repo: str) -> Self:
        there = replace(self._dry_store, repo=repo.lower())
        return type(self)(self._credentials, repo, there, self._installed_on)

    def _call(
        self, verb: str, path: str, query: Json | None = None, body: Any = None
    ) -> tuple[Json, Any]:
        if verb == "GET":
            return self._with_stand_ins(path, query or {})
        answer = self._withhold(verb, path, body or {})
        if effect := effect_of(verb, path, body, answer):
            self.effects.append(effect.withheld)
        return {}, answer

    def _with_stand_ins(self, path: str, query: Json) -> tuple[Json, Any]:
        if stand_in := self._dry_store.get(path):
            return {}, self._as_it_stands(stand_in)
        listed = self._dry_store.listed(path)
        ours = [self._as_it_stands(each) for each in listed if stand_ins.is_among(each, query)]
        is_real = not self._is_below_a_stand_in(path)
        headers, found = super()._call("GET", path, query) if is_real else ({}, None)
        if path.endswith("/check-runs"):
            return headers, {"check_runs": [*ours, *(found["check_runs"] if found else ())]}
        return headers, found if is_real and not ours else [*ours, *(found or ())]

    def _is_below_a_stand_in(self, path: str) -> bool:
        if thread := re.match(r"/(?:issues|pulls)/(\d+)/", path):
            return int(thread[1]) >= FIRST_NUMBER
        commit = re.match(r"/commits/(\w+)/", path)
        return commit is not None and self._dry_store.has_commit(commit[1])

    def _as_it_stands(self, stand_in: Json) -> Json:
        """A pull request follows its branch."""
        if head := stand_in.get("head"):
            return stand_in | {"head": head | {"sha": self._dry_store.tip_of(head["ref"]) or ""}}
        return stand_in

    def _withhold(self, verb: str, path: str, body: Json) -> Json:
        wording = Wording(self._dry_store, self.repo)
        if verb == "POST" and (made := stand_ins.make(self, self._dry_store, path, body)):
            wording.whole(made.path, made.value)
            self._dry_store.put(made.path, made.value, made.listed_in)
            return self._as_it_stands(made.value)
        if verb == "PATCH" and stand_ins.EDITABLE.fullmatch(path):
            edited: Json = self.get(path) | body
            wording.edit(path, edited, body)
            if self._dry_store.get(path):
                self._dry_store.put(path, edited)
            return edited
        wording.other(verb, path, body)
        if path.endswith("/dispatches"):  # no stand-in could say how the tests went
            raise BadInput(
                "This is a dry run, so Sheriff did not dispatch the workflow that runs the tests."
            )
        if path.endswith(("/rerun", "/rerun-failed-jobs")):
            raise BadInput("This is a dry run, so Sheriff did not re-run the job.")
        if path.endswith("/merge"):
            raise BadInput("This is a dry run, so Sheriff did not merge it.")
        return {}
