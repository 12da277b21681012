"""Creating the App from a manifest, as if someone had pressed "Create GitHub App" at once."""

import json
import re
import secrets
from urllib.parse import urlencode

from werkzeug.utils import redirect

from tests.fake_github.api import route
from tests.fake_github.payloads import accounts
from tests.fake_github.refusals import Refusal, not_found
from tests.fake_github.routes.deliveries import get_config

PATH = re.compile(r"(/organizations/[^/]+)?/settings/apps/new")


def register(github, request):
    try:
        manifest = json.loads(request.form["manifest"])
        _, back = manifest["url"], manifest["redirect_url"]
    except (KeyError, ValueError) as error:
        raise Refusal(422, f"Invalid GitHub App configuration: {error}") from None
    code = secrets.token_hex(20)
    github.manifests[code] = manifest
    state = {"state": request.values["state"]} if "state" in request.values else {}
    return redirect(f"{back}{'&' if '?' in back else '?'}{urlencode({'code': code, **state})}")


@route("POST", "/app-manifests/<code>/conversions")
def convert(call, code):
    """The one App takes on the manifest's permissions and events. A code works once."""
    github, manifest = call.github, call.github.manifests.pop(code, None)
    if manifest is None:
        raise not_found()
    github.app.permissions = {"metadata": "read", **manifest.get("default_permissions", {})}
    github.app.events = set(manifest.get("default_events", ()))
    return 201, {
        **accounts.app(github, github.app),
        "client_secret": secrets.token_hex(20),
        "pem": github.private_key,
        "webhook_secret": github.webhook_secret if "hook_attributes" in manifest else None,
    }


@route("PATCH", "/app/hook/config", "app")
def update_hook(call):
    call.github.webhook_secret = call.body.get("secret", call.github.webhook_secret)
    return get_config(call)
