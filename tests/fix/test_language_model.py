"""What the model is sent, and which of its answers are used."""

import threading

import pytest
from werkzeug import Response

from bot.config.model import ModelSettings
from bot.history.snapshot import Snapshot
from bot.language_model.client import LanguageModel, NoAnswer
from bot.language_model.explanation import explain
from bot.logs.failure import Failure, Frame
from tests.model_server import completion

TOKEN = "ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8bC0eF2hJ4"
SOURCE = f"KEY = '{TOKEN}'\n\ndef scale(x):\n    return x * FACTORS['twice']\n"
LOG = ("ops.py:4: in scale", "E   KeyError: 'twice'")
FAILURE = Failure(LOG[1], 2, LOG, "test_ops.py::test_scale", (Frame("ops.py", 4),), LOG)
ANSWER = {"cause": "No such key.", "quote": "KeyError: 'twice'", "file": "ops.py", "line": 4}


@pytest.fixture
def ask(project, model_server):
    def ask(answer, source=SOURCE, failure=FAILURE, key=None, **settings):
        base = project.commit({"test_ops.py": "def test_scale():\n    assert scale(2) == 4\n"})
        head, model_server.answers = project.commit({"ops.py": source}), [answer]
        model = LanguageModel(ModelSettings(url=model_server.url, name="stand-in", **settings), key)
        snapshot, diff = Snapshot(project.repository, head), project.repository.diff(base, head)
        return explain(model, snapshot, diff, failure)

    return ask


def test_it_gets_the_log_the_diff_and_the_source_without_secrets(ask, model_server):
    assert ask(ANSWER, key="our-key").model_dump() == ANSWER
    (material,) = model_server.material
    assert material["log"] == list(LOG)
    assert material["files"]["test_ops.py"] == {
        "1": "def test_scale():",
        "2": "    assert scale(2) == 4",
    }
    assert (material["files"]["ops.py"]["1"], "+KEY = '***'" in material["diff"]) == (
        "KEY = '***'",
        True,
    )
    assert model_server.questions[0]["response_format"]["type"] == "json_schema"
    assert model_server.keys == ["Bearer our-key"]


def test_another_services_key_is_not_sent(ask, model_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-another")
    ask(ANSWER)
    assert model_server.keys == ["Bearer none"]


def test_a_question_keeps_to_its_size_and_keeps_what_matters(ask, model_server):
    noise = "".join(f'V{n} = "{"é" * (n % 40)}"\n' for n in range(3000))
    failure = Failure(LOG[1], 2, LOG, FAILURE.test, FAILURE.frames, (*noise.split("\n"), *LOG))
    ask(ANSWER, SOURCE + noise, failure, max_characters=4000)
    assert (
        3000 < sum(len(each["content"]) for each in model_server.questions[0]["messages"]) <= 4000
    )
    assert model_server.material[0]["log"][-2:] == list(LOG)


@pytest.mark.parametrize(
    ("answer", "trouble"),
    [
        (ANSWER | {"line": 5}, "cites a line that is not there"),
        (ANSWER | {"file": "other.py"}, "cites a line that is not there"),
        (ANSWER | {"quote": "CUDA out of memory"}, "cites a line that is not there"),
        (ANSWER | {"quote": ""}, "cites a line that is not there"),
        (ANSWER | {"cause": "See `ops.py`, line 77."}, "cites a line that is not there"),
        (ANSWER | {"cause": "x" * 601}, "did not fit the schema"),
        ("Sure! Here is", "did not fit the schema"),
        (Response("<html>", mimetype="text/html"), "did not fit the schema"),
        (Response('{"choices": []}', mimetype="application/json"), "did not fit the schema"),
        (completion('{"cause": "', "length"), "was cut off"),
        (Response(status=503), "answered 503"),
    ],
)
def test_a_bad_answer_is_dropped_and_not_asked_for_again(ask, model_server, answer, trouble):
    with pytest.raises(NoAnswer, match=trouble):
        ask(answer)
    assert len(model_server.questions) == 1


def test_a_model_that_never_answers_is_given_up(ask):
    given_up = threading.Event()
    with pytest.raises(NoAnswer, match="took over"):
        ask(lambda: given_up.wait(60) and ANSWER, timeout_seconds=0.05)
    given_up.set()
