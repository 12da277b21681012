"""The web app with no worker and no GitHub behind it, and ways to read its pages."""

import html
import re
import shutil
import threading
from contextlib import contextmanager

from werkzeug.serving import make_server

from bot.config.environment import Environment
from bot.service import Service
from handlers.web import create_app
from tests.handlers.dashboard.sample import REPO

CONFIG = f"""
dashboard: {{public: true}}
runners: [{{name: cpu, device: cpu}}]
repositories:
  {REPO}: {{sync: {{release/2.10: {{}}}}}}
"""
CHROMIUM = shutil.which("chromium")
_QUIET = "gpu quic background-networking component-update sync"


def open_service(folder, database_url=""):
    (folder / "config.yaml").write_text(CONFIG)
    variables = {
        "GITHUB_API_URL": "http://127.0.0.1:9/api/v3",  # nothing is ever sent there
        "GITHUB_TOKEN": "made up",
        "DATABASE_URL": database_url,
        "SHERIFF_DATA": str(folder),
        "SHERIFF_CONFIG": str(folder / "config.yaml"),
    }
    return Service.open(Environment.read(variables))


def words(response):
    """What a page's reader sees, on one line."""
    main = response.text.partition("<main>")[2].partition("</main>")[0].replace("<wbr>", "")
    inline = re.sub(r"</?(?:a|b|code|span|strong|time)\b[^>]*>", "", main)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", inline)).split())


def links(response):
    """Those within the dashboard, made absolute."""
    found = map(html.unescape, re.findall(r'<a [^>]*href="([/?][^"]*)"', response.text))
    return [response.request.path + each if each[0] == "?" else each for each in found]


@contextmanager
def served(service):
    server = make_server("127.0.0.1", 0, create_app(service), threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    flags = ["--no-first-run", *(f"--disable-{each}" for each in _QUIET.split())]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


def cells(response):
    """The grid: each row's states, newest first."""
    rows = (
        response.text.partition('<div class="grid"')[2].partition("</table>")[0].split("<tr>")[2:]
    )
    return [re.findall(r'class="cell (\w+)"', row) for row in rows]
