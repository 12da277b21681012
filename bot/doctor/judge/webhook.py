"""Whether GitHub's webhooks are aimed at Sheriff, and arrive."""

from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from bot.doctor.report import DoctorFinding, ok, problem, skipped, warning
from bot.github.app import App, Hook, can_reach
from bot.github.deliveries import Attempt

_UNANSWERED = "Start Sheriff, and check that the URL leads to it from outside."
_REMEDIES = {
    400: "Set the webhook's content type to application/json.",
    401: "Make GITHUB_WEBHOOK_SECRET the same as the App's webhook secret.",
    404: "Make the URL Sheriff's address, with /webhook at its end.",
    405: "Make the URL Sheriff's address, with /webhook at its end.",
    413: "Let the proxy take bodies of up to 25 MB.",
    503: "Check that the web process is up, with GITHUB_WEBHOOK_SECRET and its database.",
}


def settings(app: App, hook: Hook, api_url: str) -> Iterator[DoctorFinding]:
    where = f"at {app.settings_url}"
    aim = f"Set its URL to https://YOUR-HOST/webhook {where}."
    if not hook.url:
        yield problem("The App has no active webhook.", aim)
        return
    url = urlsplit(hook.url)
    shown = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"  # the rest may be secret
    if not can_reach(api_url, hook.url):
        yield problem(f"GitHub can't reach {shown}.", aim)
    elif not url.path.endswith("/webhook"):
        yield warning(f"It goes to {shown}, but Sheriff listens at /webhook.", aim)
    else:
        yield ok(f"It goes to {shown}.")
    if hook.content_type != "json":
        yield problem(
            "It is sent as a form.", "Set its content type to JSON: PATCH /app/hook/config."
        )
    if not hook.secret:
        yield problem("GitHub doesn't sign it.", f"Enter GITHUB_WEBHOOK_SECRET's value {where}.")
    if str(hook.insecure_ssl) != "0":
        yield warning("GitHub doesn't verify the certificate.", f"Enable SSL verification {where}.")
    if url.scheme == "http" and api_url.startswith("https"):
        yield warning(
            "It travels unencrypted.", "Put a proxy that speaks HTTPS in front of Sheriff."
        )


def deliveries(app: App, attempts: Sequence[Attempt]) -> DoctorFinding:
    """`attempts` are the latest, newest first."""
    # A new App's ping comes before Sheriff can have its secret.
    attempts = [a for a in attempts if a.event != "ping" or a.status_code not in (401, 503)]
    if not attempts:
        return skipped("GitHub has sent nothing lately.", "Comment `!help`, and run this again.")
    latest, page = attempts[0], f"{app.settings_url}/advanced"
    sent = {each.guid for each in attempts}
    lost = sent - {each.guid for each in attempts if not each.failed}
    if latest.failed:
        answer = f"the answer {latest.status_code}" if latest.status_code else "no answer"
        return problem(
            f"The latest delivery got {answer}; {len(lost)} of the last {len(sent)} failed.",
            f"{_REMEDIES.get(latest.status_code, _UNANSWERED)} Then redeliver it at {page}.",
        )
    if lost:
        return warning(
            f"{len(lost)} of the last {len(sent)} deliveries failed, though the latest arrived.",
            f"A running worker asks for them again. If they stay, see why at {page}.",
        )
    return ok(f"Every recent delivery arrived ({len(sent)} of {len(sent)}).")
