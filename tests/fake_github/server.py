"""The server, and what a test can ask of GitHub as a whole."""

import itertools
import math
import secrets
import threading
import traceback
from pathlib import Path

from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.wrappers import Request, Response

from tests.fake_github import api, auth, git_http, graphql, manifest, routes, storage  # noqa: F401
from tests.fake_github.contract import shared_contract
from tests.fake_github.faults import Fault, Faults
from tests.fake_github.refusals import Refusal, not_found
from tests.fake_github.state.repository import Repository
from tests.fake_github.webhooks import Courier, Delivery, Drop


class _Handler(WSGIRequestHandler):
    disable_nagle_algorithm = True

    def log(self, *_):
        pass


class FakeGitHub:
    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.app = auth.App(4242, "sheriff")
        self.app_id, self.app_slug = self.app.id, self.app.slug
        self.private_key = auth.private_key()
        self.webhook_secret = secrets.token_hex(20)
        self.webhook_url = None  # None: deliveries are only recorded
        self.returns_run_details = True  # False: a 422, as on Enterprise Server 3.17 to 3.19
        self.largest_page = 100  # a page with more items than this answers 502

        self.requests = []  # API calls; clones, fetches and pushes are in `git_requests`
        self.git_requests = []
        self.deliveries = []
        self.violations = []

        self.repositories = {}
        self.installations = {}
        self.composite_actions = {}  # the folder of each, by owner/name
        self.manifests = {}  # by the code that each was given, until it is exchanged
        self.lock = threading.RLock()
        self.contract = shared_contract()
        self.tokens = auth.Tokens(self.app)
        self.faults = Faults()
        self.courier = Courier(self)
        self._ids = itertools.count(10_000_000_001)  # GitHub's ids outgrew 32 bits long ago
        self._accounts = {}

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        git_http.install_hook(self.folder)
        application = Request.application(self._serve)
        self._server = make_server("127.0.0.1", 0, application, True, request_handler=_Handler)
        self.web_url = f"http://127.0.0.1:{self._server.port}"
        self.api_url = self.web_url + api.PREFIX
        self.storage = storage.Storage(self._server.port)
        self._thread = threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        for repo in list(self.repositories.values()):
            repo.stop_runs()
        self._server.shutdown()
        self._thread.join()
        self.courier.close()

    def create_repository(self, full_name, source=None, installed=True, private=None):
        """Private if the App is installed, so that tokens matter; else public, like an upstream."""
        repo = Repository(self, full_name, source, installed if private is None else private)
        if installed:
            self.install(repo)
        return repo

    def install(self, repo):
        """Add a repository to its owner's installation, which is made on first use."""
        with self.lock:
            if repo.owner not in self.installations:
                permissions = dict(self.app.permissions)
                installation = auth.Installation(self.next_id(), repo.owner, permissions)
                self.installations[repo.owner] = installation
            self.installations[repo.owner].repositories.append(repo)

    def personal_token(self, login):
        return self.tokens.for_person(login)

    def redeliver(self, delivery, wait=True):
        again = Delivery(self.next_id(), delivery.event, delivery.payload, delivery.guid, True)
        sent = self.courier.post(again)
        if wait:
            sent.result()
        return again

    def settle(self):
        """Wait until no webhook is pending."""
        self.courier.settle()

    def drop_webhooks(self, event=None, action=None, repo=None, times=math.inf):
        """Lose matching deliveries, until `cancel()`. They are listed as failed."""
        drop = Drop(event, action, repo, times)
        self.courier.drops.append(drop)
        return drop

    def fail(
        self,
        method,
        path,
        status,
        times=1,
        after_write=False,
        headers=None,
        message=None,
        when=None,
    ):
        """Answer `status` to API, git and storage requests whose path holds the pattern `path`.

        `method` may be "*". With `after_write` the request takes effect first. `when`, called for
        each match, can spare it or do something just before it.
        """
        fault = Fault(method, path, status, times, after_write, headers or {}, message, when)
        return self.faults.add(fault)

    def exhaust_rate_limit(self, account, seconds, status=403):
        """Use up the hourly limit of an installation (named by its owner) or of a person."""
        self.faults.exhaust(account, seconds, status)

    def leave_budget(self, account, calls):
        """Spend all but so many of an account's calls for this hour."""
        self.faults.leave(account, calls)

    def secondary_rate_limit(self, account, seconds, status=403, retry_after=True):
        self.faults.throttle(account, seconds, status, retry_after)

    def expire_tokens(self):
        """End every installation token issued so far."""
        self.tokens.expire()

    def repository(self, full_name):
        if full_name.lower() not in self.repositories:
            raise not_found()
        return self.repositories[full_name.lower()]

    def next_id(self):
        return next(self._ids)

    def account_id(self, login):
        with self.lock:
            return self._accounts.setdefault(login.lower(), 1001 + len(self._accounts))

    def other_app(self, slug):
        return auth.App(15368 if slug == "github-actions" else self.account_id(slug), slug)

    def _serve(self, request):
        try:
            if request.host.startswith(storage.HOST) and request.path.startswith(storage.PREFIX):
                with self.faults.around(request.method, request.path):
                    return self.storage.serve(request)
            if request.path.startswith(api.PREFIX):
                return api.serve(self, request)
            if (request.method, request.path) == ("POST", graphql.PATH):
                return graphql.serve(self, request)
            if request.method == "POST" and manifest.PATH.fullmatch(request.path):
                return manifest.register(self, request)
            if git_http.PATH.fullmatch(request.path):
                return git_http.serve(self, request)
            raise not_found()
        except Refusal as refusal:
            return Response(refusal.body["message"], refusal.status, refusal.headers)
        except Exception:  # a fault of the stand-in must fail the test, not pass as an outage
            self.violations.append(f"{request.method} {request.path}: {traceback.format_exc()}")
            return Response("Server Error", 500)
