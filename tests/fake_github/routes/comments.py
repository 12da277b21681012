"""Comments and reactions."""

from functools import partial

from tests.fake_github.api import route
from tests.fake_github.payloads import issues as payloads
from tests.fake_github.refusals import first, invalid
from tests.fake_github.routes.issues import READ, WRITE, ordered, updated_since, writable
from tests.fake_github.state.issues import Reaction


@route("GET", "~/issues/<int:number>/comments", READ)
def list_comments(call, number):
    return call.page(updated_since(call, call.repo.issue(number).comments), payloads.comment)


@route("POST", "~/issues/<int:number>/comments", WRITE)
def create_comment(call, number):
    issue = writable(call, call.repo.issue(number))
    return 201, payloads.comment(issue.comment(call.login, *call.required("body")))


@route("GET", "~/issues/comments", READ)
def list_repository_comments(call):
    return call.page(ordered(call, updated_since(call, _all(call)), "asc"), payloads.comment)


@route("GET", "~/issues/comments/<int:number>", READ)
def get_comment(call, number):
    return payloads.comment(_comment(call, number))


@route("PATCH", "~/issues/comments/<int:number>", WRITE)
def edit_comment(call, number):
    comment = _writable_comment(call, number)
    comment.edit(*call.required("body"), by=call.login)
    return payloads.comment(comment)


@route("DELETE", "~/issues/comments/<int:number>", WRITE)
def delete_comment(call, number):
    _writable_comment(call, number).delete(call.login)
    return 204, None


@route("GET", "~/issues/comments/<int:number>/reactions", READ)
def list_reactions(call, number):
    reactions = _comment(call, number).reacted
    wanted = [each for each in reactions if call.query.get("content") in (None, each.content)]
    return call.page(wanted, partial(payloads.reaction, call.github))


@route("POST", "~/issues/comments/<int:number>/reactions", WRITE)
def react_to_comment(call, number):
    return _react(call, _writable_comment(call, number).reacted)


@route("POST", "~/pulls/comments/<int:number>/reactions", "pull_requests:write")
def react_to_line_comment(call, number):
    comments = (each for pull in call.repo.pulls for each in pull.line_comments)
    return _react(call, first(each for each in comments if each.id == number).reacted)


@route("POST", "~/issues/<int:number>/reactions", WRITE)
def react_to_issue(call, number):
    return _react(call, writable(call, call.repo.issue(number)).reacted)


@route("DELETE", "~/issues/comments/<int:number>/reactions/<int:reaction>", WRITE)
def delete_reaction(call, number, reaction):
    reactions = _writable_comment(call, number).reacted
    reactions.remove(first(each for each in reactions if each.id == reaction))
    return 204, None


def _react(call, reactions):
    (content,) = call.required("content")
    if content not in payloads.REACTIONS:
        raise invalid("Reaction", "invalid", field="content")
    for each in reactions:
        if (each.author, each.content) == (call.login, content):
            return 200, payloads.reaction(call.github, each)
    reactions.append(Reaction(call.github.next_id(), call.login, content))
    return 201, payloads.reaction(call.github, reactions[-1])


def _all(call):
    return [comment for issue in call.repo.numbered for comment in issue.comments]


def _comment(call, number):
    return first(comment for comment in _all(call) if comment.id == number)


def _writable_comment(call, number):
    comment = _comment(call, number)
    writable(call, comment.issue)
    return comment
