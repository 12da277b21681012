from tests.flows.audit.test_audit import COLLIDING, propose
from tests.flows.diagnosis.ci import failing, on_pull


def test_the_comment_lists_the_colliding_names_that_an_audit_finds(sheriff):
    policy = "audit: {automatic: true, devices: cuda}\ndiagnosis: {update_seconds: 0}"
    pull = propose(sheriff, COLLIDING, policy)
    on_pull(pull, failing(error="AssertionError: Redefinition of test test_double_cuda"))
    sheriff.settle()

    [comment] = sheriff.comments(pull)
    assert "\n\n<details><summary>The colliding name</summary>" in comment
    assert "| `test_double_cuda` | CUDA |" in comment
