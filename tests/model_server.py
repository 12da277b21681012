"""A stand-in for a language model's server, on loopback, that gives the answers that it is handed."""

import json
import threading

from werkzeug import Request, Response
from werkzeug.serving import make_server


class ModelServer:
    """An answer is JSON for the message, its bare text, a whole `Response`, or a function for one.

    The last is repeated.
    """

    def __init__(self):
        self.answers, self.questions, self.keys = [], [], []
        self._server = make_server("127.0.0.1", 0, Request.application(self._serve), threaded=True)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()

    def config(self, more=""):
        return f"model: {{url: '{self.url}', name: stand-in, {more}}}"

    @property
    def material(self):
        """Of each question."""
        return [json.loads(each["messages"][-1]["content"]) for each in self.questions]

    def _serve(self, request):
        assert request.path == "/v1/chat/completions"
        self.questions.append(request.json)
        self.keys.append(request.headers["Authorization"])
        answer = self.answers.pop(0) if self.answers[1:] else self.answers[0]
        if not isinstance(answer, Response) and callable(answer):
            answer = answer()
        return answer if isinstance(answer, Response) else completion(answer)


def completion(answer, finish_reason="stop"):
    content = answer if isinstance(answer, str) else json.dumps(answer)
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content},
    }
    body = {"id": "1", "object": "chat.completion", "created": 0, "model": "stand-in"}
    return Response(json.dumps(body | {"choices": [choice]}), mimetype="application/json")


def edit(file, old, new, summary="Correct the factor."):
    return {"summary": summary, "edits": [{"file": file, "old": old, "new": new}]}
