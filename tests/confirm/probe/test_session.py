"""The zipapp as a remote runner uses it: with no Sheriff, and perhaps an old Python."""

import ast
import io
import shlex
import subprocess
import sys
from zipfile import ZipFile

from bot.confirm.archive import zipapp
from bot.confirm.judge import judge, session_orders
from bot.confirm.probe.model import Request, Run
from bot.confirm.report import read_session
from bot.confirm.request import prepare, recipe_for
from tests.confirm.projects import TEST, runner


def oldest_python():
    for name in ("python3.9", "python3.10"):
        ask = f"{name} -c 'import sys; print(sys.executable)'"
        if found := subprocess.run(ask, shell=True, capture_output=True, text=True).stdout:
            return found.strip()
    return sys.executable


def dispatch(project, folder, request, observations):
    python = oldest_python()
    recipe = recipe_for(request, runner(), python)
    orders = session_orders(request, recipe, observations, judge(request, observations))
    folder.mkdir()
    (folder / "probe.pyz").write_bytes(zipapp())
    checkout = f'git -C {shlex.quote(str(project.folder))} archive "$SHERIFF_COMMIT" | tar x'
    command = [python, "-I", "-S", "probe.pyz", "session", checkout]
    return subprocess.check_output(command, input=orders.encode(), cwd=folder)


def test_one_dispatch_is_enough_and_one_that_was_cut_off_is_resumed(project, tmp_path):
    base, head = project.break_it()
    request = Request(base, head, (TEST,), "AssertionError: 41 != 42")
    request = prepare(project.repository, request, runner())

    report = dispatch(project, tmp_path / "first", request, [])
    whole = judge(request, read_session(report))
    assert (whole.verdict, whole.culprit, whole.cause) == ("regression", head, "assertion")

    some = read_session(report[: len(report) * 3 // 4])
    assert isinstance(judge(request, some), Run)
    rest = read_session(dispatch(project, tmp_path / "second", request, some))
    resumed = judge(request, some + rest)
    assert (resumed.verdict, resumed.head, resumed.base) == ("regression", whole.head, whole.base)
    assert resumed.reproduction.endswith("python -m unittest test_lab.Lab.test_answer")


def test_the_probe_needs_only_the_standard_library_of_python_3_9():
    archive, imported = ZipFile(io.BytesIO(zipapp())), set()
    for name in archive.namelist():
        for node in ast.walk(ast.parse(archive.read(name), feature_version=(3, 9))):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module)
    outside = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names
    assert outside == {"pytest", "sheriff_probe"}
