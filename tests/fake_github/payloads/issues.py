"""Issues, comments, labels, milestones and events."""

from urllib.parse import quote

from tests.fake_github.payloads.accounts import app_behind, association, identity, timestamp, user

REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")


def label(of):
    return {
        **identity("Label", of.id),
        "url": f"{of.repo.url}/labels/{quote(of.name)}",
        "name": of.name,
        "color": of.color,
        "description": of.description or "",
        "default": False,
        "archived_at": None,
        "archived_by": None,
    }


def milestone(of):
    url = f"{of.repo.url}/milestones/{of.number}"
    states = [each.state for each in of.repo.numbered if each.milestone is of]
    return {
        **identity("Milestone", of.id),
        "url": url,
        "html_url": f"{of.repo.html_url}/milestone/{of.number}",
        "labels_url": f"{url}/labels",
        "number": of.number,
        "title": of.title,
        "state": of.state,
        "creator": user(of.repo.github, "maintainer"),
        "open_issues": states.count("open"),
        "closed_issues": states.count("closed"),
        **dict.fromkeys(["created_at", "updated_at"], timestamp(of.created_at)),
        **dict.fromkeys(["description", "due_on", "closed_at"]),
    }


def conversation(of):
    """What an issue and a pull request have in common."""
    repo = of.repo
    assignees = [user(repo.github, login) for login in of.assignees]
    return {
        "html_url": of.html_url,
        "comments_url": f"{repo.url}/issues/{of.number}/comments",
        "number": of.number,
        "title": of.title,
        "body": of.body or None,
        "state": of.state,
        "user": user(repo.github, of.author),
        "author_association": association(repo, of.author),
        "labels": [label(repo.label(name)) for name in of.labels],
        "milestone": of.milestone and milestone(of.milestone),
        "assignee": assignees[0] if assignees else None,
        "assignees": assignees,
        "locked": False,
        "active_lock_reason": None,
        "created_at": timestamp(of.created_at),
        "updated_at": timestamp(of.updated_at),
        "closed_at": timestamp(of.closed_at),
    }


def issue(of):
    url = f"{of.repo.url}/issues/{of.number}"
    return {
        **identity("Issue", of.id),
        **conversation(of),
        "url": url,
        "repository_url": of.repo.url,
        "labels_url": f"{url}/labels{{/name}}",
        "events_url": f"{url}/events",
        "timeline_url": f"{url}/timeline",
        "comments": len(of.comments),
        "reactions": rollup(url, of.reacted),
        "state_reason": of.state_reason,
        "closed_by": user(of.repo.github, of.closed_by),
        **(_pull_marks(of) if of.is_pull else {}),
    }


def comment(of):
    repo = of.repo
    return {
        **identity("IssueComment", of.id),
        "url": of.url,
        "html_url": of.html_url,
        "issue_url": f"{repo.url}/issues/{of.issue.number}",
        "body": of.body,
        "user": user(repo.github, of.author),
        "author_association": association(repo, of.author),
        "performed_via_github_app": app_behind(repo.github, of.author),
        "reactions": rollup(of.url, of.reacted),
        "created_at": timestamp(of.created_at),
        "updated_at": timestamp(of.updated_at),
    }


def reaction(github, of):
    return {
        **identity("Reaction", of.id),
        "user": user(github, of.author),
        "content": of.content,
        "created_at": timestamp(of.created_at),
    }


def event(of):
    repo = of.issue.repo
    return {
        **identity("IssueEvent", of.id),
        "url": f"{repo.url}/issues/events/{of.id}",
        "event": of.name,
        "actor": None if of.actor == "ghost" else user(repo.github, of.actor),  # a deleted account
        "commit_id": of.commit,
        "commit_url": of.commit and f"{repo.url}/commits/{of.commit}",
        "created_at": timestamp(of.created_at),
        "performed_via_github_app": None,
        **of.details,
    }


def _pull_marks(pull):
    return {
        "draft": pull.draft,
        "pull_request": {
            "url": pull.url,
            "html_url": pull.html_url,
            "diff_url": f"{pull.html_url}.diff",
            "patch_url": f"{pull.html_url}.patch",
            "merged_at": timestamp(pull.closed_at) if pull.merged else None,
        },
    }


def rollup(url, reactions):
    contents = [each.content for each in reactions]
    counts = {content: contents.count(content) for content in REACTIONS}
    return {"url": f"{url}/reactions", "total_count": len(contents), **counts}
