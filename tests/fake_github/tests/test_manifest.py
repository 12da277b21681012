import json
from urllib.parse import parse_qs, urlsplit

import requests


def test_a_manifest_becomes_credentials_once(github, call, monkeypatch):
    monkeypatch.setattr(github.app, "permissions", {})
    manifest = {
        "url": "http://127.0.0.1/",
        "redirect_url": "http://127.0.0.1/setup/done",
        "hook_attributes": {"url": "http://127.0.0.1/webhook"},
        "default_permissions": {"issues": "write"},
    }
    page = f"{github.web_url}/organizations/acme/settings/apps/new?state=s3"
    answer = requests.post(page, {"manifest": json.dumps(manifest)}, allow_redirects=False)
    query = parse_qs(urlsplit(answer.headers["Location"]).query)
    assert query["state"] == ["s3"]

    conversion = f"/app-manifests/{query['code'][0]}/conversions"
    app = call("POST", conversion).json()
    assert (app["pem"], app["webhook_secret"]) == (github.private_key, github.webhook_secret)
    assert app["permissions"] == {"metadata": "read", "issues": "write"}
    assert call("POST", conversion).status_code == 404
