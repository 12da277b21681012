"""The zipapp on a machine with no Sheriff, and perhaps an old Python."""

import ast
import io
import json
import subprocess
import sys
from dataclasses import asdict
from zipfile import ZipFile

from bot.confirm.archive import zipapp
from bot.confirm.probe.model import Recipe, Run
from bot.confirm.report import read_observation
from tests.confirm.projects import TEST


def oldest_python():
    for name in ("python3.9", "python3.10"):
        ask = f"{name} -c 'import sys; print(sys.executable)'"
        if found := subprocess.run(ask, shell=True, capture_output=True, text=True).stdout:
            return found.strip()
    return sys.executable


def test_it_runs_tests_and_decides_by_itself(project, tmp_path):
    project.break_it()
    (archive := tmp_path / "probe.pyz").write_bytes(zipapp())
    python = oldest_python()
    orders = {"recipe": Recipe(python, 60, "unittest"), "run": Run("compare", "head", (TEST,))}
    given = json.dumps(orders, default=asdict).encode()

    answer = subprocess.check_output(
        [python, "-IS", archive, "run"], input=given, cwd=project.folder
    )
    assert read_observation(answer).result(TEST).headline == "AssertionError: 41 != 42"

    script = "from sheriff_probe.decision.plan import *; print(decide(Request('a', 'b'), [], None).purpose)"
    assert (
        subprocess.check_output([python, "-Sc", script], env={"PYTHONPATH": archive}) == b"device\n"
    )


def test_the_probe_needs_only_the_standard_library_of_python_3_9():
    archive, imported = ZipFile(io.BytesIO(zipapp())), set()
    for name in (name for name in archive.namelist() if name.endswith(".py")):
        for node in ast.walk(ast.parse(archive.read(name), feature_version=(3, 9))):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module)
    outside = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names
    assert outside == {"pytest", "sheriff_probe"}
