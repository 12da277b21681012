"""Blob storage: the other host that logs and artifacts redirect to."""

import io
import secrets
import time
from pathlib import Path

from werkzeug.utils import redirect, send_file
from werkzeug.wrappers import Response

PREFIX = "/_storage/"
HOST = "localhost"  # the same server as 127.0.0.1, but another host to an HTTP client


class Storage:
    def __init__(self, port):
        self._url = f"http://{HOST}:{port}{PREFIX}"
        self._signed = {}
        self.lifetime = 60

    def redirect(self, content, name):
        """A 302 to a signed URL for `content`: bytes, a file, or None if it was never written."""
        signature = secrets.token_urlsafe()
        self._signed[signature] = content, time.time() + self.lifetime
        return redirect(f"{self._url}{name}?sig={signature}")

    def serve(self, request):
        if "Authorization" in request.headers:
            return _error(401, "InvalidAuthenticationInfo")
        content, expires_at = self._signed.get(request.args.get("sig"), (None, 0))
        if expires_at <= time.time():
            return _error(403, "AuthenticationFailed")
        if content is None:
            return _error(404, "BlobNotFound")
        file = content if isinstance(content, Path) else io.BytesIO(content)
        return send_file(file, request.environ, download_name=Path(request.path).name)


def _error(status, code):
    xml = f'<?xml version="1.0" encoding="utf-8"?><Error><Code>{code}</Code></Error>'
    return Response(xml, status, mimetype="application/xml")
