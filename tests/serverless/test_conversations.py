"""The server's own conversations, held again with no server. Each run starts on an empty disk."""

# ruff: noqa: F401

import pytest

from tests.flows.confirmation.test_reruns import (
    test_a_moved_package_is_named_and_no_commit_is_blamed,
    test_trunk_is_left_alone_until_the_job_is_listed,
)
from tests.flows.diagnosis import test_command, test_review
from tests.flows.diagnosis.ci import project
from tests.flows.lab import with_release
from tests.flows.picking.test_comment import (
    test_a_repeated_request_links_what_is_there,
    test_both_commands_of_a_comment_run,
)
from tests.flows.picking.test_conflicts import (
    second,
    test_a_conflict_gets_a_draft_that_fails_a_check_until_it_is_resolved,
    test_a_persons_push_is_never_overwritten,
)
from tests.flows.picking.test_triggers import (
    test_a_label_needs_write_access,
    test_a_request_before_the_merge_waits_for_it,
    test_removing_the_label_withdraws_the_request,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def repo(sheriff):
    sheriff.hears_all = True
    return with_release(sheriff.watch())


@pytest.mark.parametrize(
    "conversation",
    [
        test_command.test_asking_makes_the_one_comment_and_asking_again_points_to_it,
        test_review.test_the_verdict_follows_a_base_that_finishes_later,
    ],
)
def test_a_diagnosis(sheriff, conversation):
    conversation(sheriff, project(sheriff))
