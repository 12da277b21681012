"""Whether the App, and each installation, may do what the settings need."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from bot.doctor.report import DoctorFinding, ok, problem, warning
from bot.github.app import App, Installation
from bot.github.permissions import PERMISSIONS, Use, events_for, permissions_for

_THEN_APPROVE = "then approve that for each installation"


@dataclass(frozen=True)
class Needs:
    certain: Collection[Use]  # to lack what these need is a problem
    likely: Collection[Use]  # and for the rest of these, a warning


def permissions(app: App, needs: Needs) -> Iterator[DoctorFinding]:
    page = f"{app.settings_url}/permissions"
    wanted, vital = permissions_for(needs.likely), permissions_for(needs.certain)
    lacking = [each for each in wanted if not each.is_met_by(app.permissions.get(each.name))]
    unmet = {each.name for each in vital if not each.is_met_by(app.permissions.get(each.name))}
    for each in lacking:
        yield (problem if each.name in unmet else warning)(
            f"The App lacks {each.level} access to {each.title}, for {each.purpose}.",
            f"Grant it at {page}, and {_THEN_APPROVE}.",
        )
    if not lacking:
        yield ok(f"The App has the {len(wanted)} that these settings need.")
    if surplus := sorted(app.permissions.keys() - {each.name for each in PERMISSIONS}):
        yield warning(f"Sheriff never uses: {', '.join(surplus)}.", f"Take that away at {page}.")


def events(app: App, needs: Needs) -> Iterator[DoctorFinding]:
    wanted = events_for(needs.likely)
    implied = {"check_run"} if app.permissions.get("checks") == "write" else set()
    lacking = [each for each in wanted if each.name not in app.events | implied]
    for each in lacking:
        yield (problem if each.vital and each.use in needs.certain else warning)(
            f"The App doesn't hear of {each.title} ({each.name}), for {each.purpose}.",
            f"Subscribe to it at {app.settings_url}/permissions.",
        )
    if not lacking:
        yield ok(f"The App subscribes to the {len(wanted)} that these settings need.")


def installation(app: App, found: Installation, needs: Needs) -> Iterator[DoctorFinding]:
    """What the App itself lacks has been said already."""
    vital = _unapproved(app, found, needs.certain)
    if found.suspended_at:
        yield problem(
            f"The App is suspended on {found.account}.", f"Undo that at {found.html_url}."
        )
    elif waiting := _unapproved(app, found, needs.likely) or vital:
        yield (problem if vital else warning)(
            f"{found.account} has not yet approved: {', '.join(waiting)}.",
            f"Have an owner accept the App's request at {found.html_url}.",
        )
    else:
        yield ok(f"Nothing that Sheriff needs awaits the approval of {found.account}.")


def _unapproved(app: App, found: Installation, uses: Collection[Use]) -> Sequence[str]:
    asked = (e for e in permissions_for(uses) if e.is_met_by(app.permissions.get(e.name)))
    held_up = app.events - found.events
    return [
        *(
            f"{e.title} ({e.level})"
            for e in asked
            if not e.is_met_by(found.permissions.get(e.name))
        ),
        *(f"the event {each.title}" for each in events_for(uses) if each.name in held_up),
    ]
