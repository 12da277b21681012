"""The least that can answer a webhook: what the load run compares Sheriff with."""

from flask import Flask, request

app = Flask(__name__)


@app.post("/webhook")
def receive():
    request.get_data()
    return {}, 202


@app.get("/healthz/web")
def health():
    return {}
