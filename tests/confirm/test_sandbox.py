"""Each check also runs with no sandbox, to show that it is the sandbox that stops it."""

import shutil
import socket

import pytest

from bot.errors import BadInput
from tests.confirm.projects import TEST

needs_bubblewrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")


def succeeding(project, attempts, **settings):
    """The names of the statements that a test can carry out."""
    methods = "".join(f"    def test_{name}(self): {code}\n" for name, code in attempts.items())
    header = "import glob, os, socket, unittest\nclass T(unittest.TestCase):\n"
    project.commit({"test_try.py": header + methods})
    statuses = project.statuses(*(f"test_try.py::test_{name}" for name in attempts), **settings)
    assert set(statuses) <= {"passed", "failed"}
    return {name for name, status in zip(attempts, statuses, strict=True) if status == "passed"}


@pytest.fixture
def connect():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"socket.create_connection({server.getsockname()}, 2)"


@needs_bubblewrap
def test_a_test_reaches_its_toolchain_and_nothing_of_sheriffs(
    project, tmp_path, monkeypatch, connect
):
    tools = tmp_path / "tools"  # Sheriff's files lie inside a mount, as they do under /usr/src/app
    (tools / "data").mkdir(parents=True)
    for file in ("compiler", "app.pem", "data/clone", "sheriff.db", ".env", "../elsewhere"):
        (tools / file).write_text("content")
    monkeypatch.chdir(tools)
    monkeypatch.setenv("HOME", str(tools))
    monkeypatch.setenv("GITHUB_PRIVATE_KEY_FILE", "~/app.pem ")
    monkeypatch.setenv("SHERIFF_DATA", str(tools / "data"))
    monkeypatch.setenv("DATABASE_URL", f"sqlite:///{tools}/sheriff.db")
    monkeypatch.setenv("OPERATORS_OWN", "value")
    attempts = {
        "toolchain": f"assert open('{tools}/compiler').read()",
        "own_files": "open('new', 'w')",
        "key": f"assert open('{tools}/app.pem').read()",
        "settings": f"assert open('{tools}/.env').read()",
        "data": f"assert open('{tools}/data/clone').read()",
        "database": f"assert open('{tools}/sheriff.db').read()",
        "other_files": f"assert open('{tmp_path}/elsewhere').read()",
        "repository": f"assert os.listdir('{project.repository.git_dir}')",
        "write_toolchain": f"open('{tools}/new', 'w')",
        "environment": "assert os.environ['OPERATORS_OWN']",
        "parents_environment": "assert b'OPERATORS_OWN' in open(f'/proc/{os.getppid()}/environ', 'rb').read()",
        "loopback": connect,
    }
    assert succeeding(project, attempts) == set(attempts)
    allowed = succeeding(project, attempts, sandbox="bubblewrap", mounts=[tools], network=True)
    assert allowed == {"toolchain", "own_files"}


@needs_bubblewrap
def test_the_sandboxs_first_process_has_no_environment_and_tests_no_privileges(project):
    attempts = {
        "empty": "assert not open('/proc/1/environ').read()",
        "powerless": "assert 'CapEff:\\t0000000000000000' in open('/proc/self/status').read()",
    }
    assert succeeding(project, attempts, sandbox="bubblewrap") == set(attempts)


@needs_bubblewrap
@pytest.mark.parametrize(("network", "verdict"), [(False, "inconclusive"), (True, "needs-device")])
def test_the_set_up_has_a_network_only_by_setting(project, connect, network, verdict):
    project.break_it()
    setup = f'python -c "import socket; {connect}"'
    settings = {"device": "xpu", "framework": "cargo"}  # which ends the matter after the set-up
    found = project.confirm(sandbox="bubblewrap", setup=setup, network=network, **settings)
    assert found.verdict == verdict
    assert network or "ConnectionRefusedError" in found.reasons[0]


def test_without_a_working_sandbox_nothing_runs(project, tmp_path, monkeypatch):
    (bwrap := tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1")
    bwrap.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    project.break_it()
    with pytest.raises(BadInput, match=r"No permissions.*`sandbox: none`"):
        project.confirm(sandbox="bubblewrap")


def test_even_with_no_sandbox_sheriffs_secrets_are_withheld(project, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "secret")
    project.break_it("import os\ndef answer(): return os.environ.get('GITHUB_TOKEN', 42)")
    assert project.statuses(TEST) == ["passed"]
