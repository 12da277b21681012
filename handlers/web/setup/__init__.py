"""/setup: creates the GitHub App through the manifest flow, for the holder of the token, once."""

import json

from flask import Blueprint, Response, render_template, request, url_for
from flask.typing import ResponseReturnValue

from bot.config import stored
from bot.config.environment import Environment
from bot.errors import BadInput, TryLater
from bot.github.app import web_url
from bot.github.permissions import events_for, permissions_for
from bot.github.refusals import NotFound
from bot.service import Service
from bot.setup.creation import finish
from bot.setup.invitation import Invitation
from bot.setup.plan import SetupPlan
from handlers.web.setup.form import Form

_HEADERS = {
    "Referrer-Policy": "strict-origin",  # no path and no token; no-referrer would blank Origin too
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; "
    "base-uri 'none'; frame-ancestors 'none'",
}
_EXPIRED = (
    "GitHub no longer knows that code, which lasts an hour and works once. Create the App again, "
    "and delete the first one under Settings → Developer settings → GitHub Apps."
)


def blueprint(service: Service) -> Blueprint:
    routes = Blueprint("setup", __name__, template_folder="templates")

    @routes.before_app_request
    def close() -> ResponseReturnValue | None:
        """Runs for webhooks too, which is how the other processes learn of the App."""
        service.take_up_app()
        if request.blueprint == routes.name and _is_done(service.environment):
            return render_template("setup/closed.html"), 404
        return None

    @routes.route("/setup", methods=["GET", "POST"], strict_slashes=False)
    def ask() -> ResponseReturnValue:
        invitation = Invitation.standing(service.environment.data)
        if not invitation.admits(request.values.get("token", "").strip()):
            return render_template("setup/refused.html"), 403
        return _ask(service, invitation)

    @routes.get("/setup/created")
    def created() -> ResponseReturnValue:
        invitation = Invitation.standing(service.environment.data)
        plan = invitation.unseal(request.args.get("state", ""), service.config.repositories)
        if plan is None:
            return render_template("setup/refused.html"), 403
        return _finish(service, invitation, plan)

    routes.after_request(_discreet)
    return routes


def _is_done(environment: Environment) -> bool:
    return environment.has_credentials or stored.file_in(environment.data).exists()


def _ask(service: Service, invitation: Invitation) -> ResponseReturnValue:
    api_url, posted = service.environment.api_url, request.method == "POST"
    form = (
        Form.submitted(request.form) if posted else Form.guessed(_origin(), api_url, service.config)
    )
    plan = form.plan(api_url, service.config, may_be_blank="later" in request.form)
    if plan and "change" not in request.form:
        return _review(service, invitation, plan)
    mistakes = form.mistakes if posted and "change" not in request.form else {}
    listed = tuple(service.config.repositories)
    page = _page("ask", service, invitation, form=form, mistakes=mistakes, listed=listed)
    return page, 400 if mistakes else 200


def _review(service: Service, invitation: Invitation, plan: SetupPlan, trouble: str = "") -> str:
    """The only page that creates the App. It has no boxes, so it shows what is asked for."""
    return _page(
        "review",
        service,
        invitation,
        form=Form.behind(plan),
        trouble=trouble,
        plan=plan,
        permissions=permissions_for(plan.uses),
        events=events_for(plan.uses),
        manifest=json.dumps(plan.manifest(_origin() + url_for(".created"))),
        state=invitation.seal(plan),
    )


def _finish(service: Service, invitation: Invitation, plan: SetupPlan) -> ResponseReturnValue:
    try:
        created = finish(service.environment, plan, request.args.get("code") or "none")
    except TryLater as outage:
        return render_template("setup/outage.html", outage=outage), 502
    except BadInput as refusal:
        trouble = _EXPIRED if isinstance(refusal, NotFound) else str(refusal)
        if not invitation.issued(request.args["state"]):  # that page would give away the new link
            return render_template("setup/refused.html", trouble=trouble), 403
        return _review(service, invitation, plan, trouble), 400
    service.take_up_app()
    config = service.config
    return render_template(
        "setup/created.html",
        created=created,
        plan=plan,
        file=stored.file_in(service.environment.data),
        is_open=bool(service.environment.dashboard_password or config.dashboard.public),
        has_password=bool(service.environment.dashboard_password),
        dry_run=config.dry_run or any(each.dry_run for each in config.repositories.values()),
    )


def _page(name: str, service: Service, invitation: Invitation, **facts: object) -> str:
    return render_template(
        f"setup/{name}.html",
        token=invitation.token,
        github=web_url(service.environment.api_url),
        port=request.environ["SERVER_PORT"],
        **facts,
    )


def _origin() -> str:
    """As the browser sees it, which may be through a proxy."""
    if (request.origin or "").startswith(("https://", "http://")):
        return str(request.origin)
    scheme = request.headers.get("X-Forwarded-Proto", request.scheme).partition(",")[0]
    host = request.headers.get("X-Forwarded-Host", request.host).partition(",")[0]
    return f"{scheme}://{host}"


def _discreet(response: Response) -> Response:
    response.headers.update(_HEADERS)
    request.environ.update(RAW_URI=request.path, QUERY_STRING="")  # what gunicorn would log
    return response
