import pytest
from pydantic import ValidationError

from bot.config.runners import Runner


def test_only_allowed_variables_are_inherited():
    given = {"PYTORCH_TEST_WITH_ROCM": "1", "LD_PRELOAD": "x", "PYTORCH_TEST_A;B": "1"}
    assert Runner(name="a").inherited(given) == {"PYTORCH_TEST_WITH_ROCM": "1"}


def test_a_number_in_env_needs_no_quotes():
    assert Runner(name="a", env={"OMP_NUM_THREADS": 4}).env == {"OMP_NUM_THREADS": "4"}


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"sandbx": "none"}, "did you mean 'sandbox'"),
        ({"command": "run $HOME"}, "use only"),
        ({"command": "make && ./check"}, "no shell"),
        ({"command": "run 'oops"}, "No closing quotation"),
        ({"command": " "}, "empty"),
        ({"command": "run $test"}, "`passed` pattern"),
        ({"framework": "gtest"}, "needs a command"),
        ({"framework": "pytest", "command": "x"}, "takes no command"),
        ({"directory": "../up"}, "inside the repository"),
        ({"mounts": ["tools"]}, "absolute"),
        ({"env": {"A=B": "c"}}, "variable's name"),
    ],
)
def test_mistakes_are_explained(settings, complaint):
    with pytest.raises(ValidationError, match=complaint):
        Runner(name="a", **settings)
