"""Users, Apps and installations, and the pieces that every payload has."""

import base64
from datetime import UTC, datetime

_LONG_AGO = "2024-01-01T00:00:00Z"


def timestamp(seconds):
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def node_id(kind, key):
    return base64.b64encode(f"0{len(kind)}:{kind}{key}".encode()).decode()


def identity(kind, number):
    return {"id": number, "node_id": node_id(kind, number)}


def user(github, login):
    if login is None:
        return None
    url, number, is_bot = (
        f"{github.api_url}/users/{login}",
        github.account_id(login),
        login.endswith("[bot]"),
    )
    kind = "Bot" if is_bot else "Organization" if login in github.installations else "User"
    return {
        "login": login,
        **identity(kind, number),
        "type": kind,
        "site_admin": False,
        "gravatar_id": "",
        "avatar_url": f"{github.web_url}/avatars/u/{number}",
        "html_url": f"{github.web_url}/{'apps/' * is_bot}{login.removesuffix('[bot]')}",
        "url": url,
        "events_url": f"{url}/events{{/privacy}}",
        "followers_url": f"{url}/followers",
        "following_url": f"{url}/following{{/other_user}}",
        "gists_url": f"{url}/gists{{/gist_id}}",
        "organizations_url": f"{url}/orgs",
        "received_events_url": f"{url}/received_events",
        "repos_url": f"{url}/repos",
        "starred_url": f"{url}/starred{{/owner}}{{/repo}}",
        "subscriptions_url": f"{url}/subscriptions",
    }


def profile(github, login):
    return {
        **user(github, login),
        **dict.fromkeys(["name", "bio", "blog", "company", "email", "hireable", "location"]),
        **dict.fromkeys(["followers", "following", "public_gists", "public_repos"], 0),
        "created_at": _LONG_AGO,
        "updated_at": _LONG_AGO,
    }


def association(repo, login):
    """Members are private by default, so this says little about what someone may do."""
    if login == repo.owner:
        return "OWNER"
    merged = any(pull.merged and pull.author == login for pull in repo.pulls)
    return "CONTRIBUTOR" if merged else "NONE"


def app(github, of):
    return {
        **identity("Integration", of.id),
        "client_id": of.client_id,
        "slug": of.slug,
        "name": of.slug.replace("-", " ").title().replace("Github", "GitHub"),
        "owner": user(github, f"{of.slug}-owner"),
        "description": "",
        "external_url": github.web_url,
        "html_url": f"{github.web_url}/apps/{of.slug}",
        "permissions": dict(of.permissions),
        "events": sorted(of.events),
        "created_at": _LONG_AGO,
        "updated_at": _LONG_AGO,
    }


def app_behind(github, login):
    """What `performed_via_github_app` holds."""
    if login == github.app.login:
        return app(github, github.app)
    return app(github, github.other_app(login[:-5])) if login.endswith("[bot]") else None


def installation(github, of):
    return {
        "id": of.id,
        "app_id": github.app_id,
        "app_slug": github.app_slug,
        "account": user(github, of.account),
        "target_id": github.account_id(of.account),
        "target_type": "Organization",
        "repository_selection": "selected",
        "permissions": dict(of.permissions),
        "events": sorted(github.app.events),
        "access_tokens_url": f"{github.api_url}/app/installations/{of.id}/access_tokens",
        "repositories_url": f"{github.api_url}/installation/repositories",
        "html_url": f"{github.web_url}/organizations/{of.account}/settings/installations/{of.id}",
        "created_at": _LONG_AGO,
        "updated_at": _LONG_AGO,
        **dict.fromkeys(["single_file_name", "suspended_by", "suspended_at"]),
    }
