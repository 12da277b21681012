import json
import logging
import subprocess
import sys

from bot.config.environment import Environment
from bot.operations import server_log

SECRETS = {
    "GITHUB_WEBHOOK_SECRET": "correct horse",
    "SHERIFF_DASHBOARD_PASSWORD": "battery staple",
    "GITHUB_TOKEN": "0123456789abcdef",
    "DATABASE_URL": "postgres://me:p%40ssw0rd!@db/sheriff",
}


def logged(formatter, message, error=None):
    details = (type(error), error, None) if error else None
    record = logging.LogRecord("library", logging.ERROR, "", 0, message, (), details)
    return formatter(Environment.read(SECRETS).secrets).format(record)


def test_a_line_says_what_it_is_about_whoever_logs_it():
    with server_log.about(delivery="abc"), server_log.about(attempt=2):
        line = json.loads(logged(server_log.ForMachines, "One\nand two"))
    assert line.pop("time").endswith("+00:00")
    assert line == {
        "level": "error",
        "logger": "library",
        "message": "One\nand two",
        "delivery": "abc",
        "attempt": 2,
    }
    assert "delivery" not in json.loads(logged(server_log.ForMachines, "Later"))


def test_no_secret_is_logged_in_any_field():
    leak = (
        f"correct horse, battery staple, 0123456789abcdef, p@ssw0rd!, p%40ssw0rd!, ghs_{'x' * 36}"
    )
    with server_log.about(event=leak):
        line = json.loads(logged(server_log.ForMachines, leak, ValueError(leak)))
    hidden = ", ".join(["***"] * 6)
    assert (line["message"], line["event"], line["exception"]) == (
        hidden,
        hidden,
        f"ValueError: {hidden}",
    )


def test_what_would_go_around_the_log_goes_through_it():
    program = """
import logging, threading
from bot.operations import server_log
server_log.start(["correct horse"])
gunicorn = logging.getLogger("gunicorn.error")
gunicorn.addHandler(logging.StreamHandler())  # as `sheriff serve` has it do, later
gunicorn.warning("Invalid header: correct horse")
thread = threading.Thread(target=int, args=["correct horse"])
thread.start(), thread.join()
raise KeyError("correct horse")
"""
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    lines = map(json.loads, ran.stderr.splitlines())
    assert [line.get("exception", line["message"]).split("\n")[-1] for line in lines] == [
        "Invalid header: ***",
        "ValueError: invalid literal for int() with base 10: '***'",
        "KeyError: '***'",
    ]


def test_at_a_terminal_a_line_is_plain_and_cannot_forge_another():
    with server_log.about(delivery="abc"):
        line = logged(server_log.ForPeople, "correct horse\n\x1b[2J")
    assert line[9:] == r"ERROR   abc: ***\n\x1b[2J"
