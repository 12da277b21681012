import json
import os
import subprocess
import sys

import pytest

LOG = """\
Traceback (most recent call last):
  File "/ci/kernels.py", line 2, in lanes
ZeroDivisionError: division by zero
"""


@pytest.fixture
def sheriff(tmp_path):
    (tmp_path / "job.log").write_text(LOG)

    def run(*arguments, stdin="", python=()):
        command = [sys.executable, *python, "-m", "handlers.cli", "diagnose", *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, cwd=tmp_path)

    return run


def test_json_from_standard_input(sheriff):
    done = sheriff("-", "--json", stdin=LOG)

    report = json.loads(done.stdout)
    [finding] = report["findings"]
    assert (done.returncode, report["flaky_tests"], report["totals"]) == (0, [], None)
    assert (finding["headline"], finding["line"]) == ("ZeroDivisionError: division by zero", 3)
    assert (finding["cause"], finding["tests"], finding["blame"]) == ("assertion", [], None)
    assert finding["headline"] in finding["evidence"]


def test_a_log_cannot_drive_the_terminal(sheriff):
    done = sheriff("-", stdin="error: [bold]no\x1b]0;title\x07 \x1bc\x9b2J\u202elanes[/bold]\n")

    assert "  > error: [bold]no c2J\\u202elanes[/bold]\n" in done.stdout
    assert done.stdout.replace("\n", "").isprintable()


def test_one_bad_file_does_not_hide_the_others(sheriff):
    done = sheriff("job.log", "gone.log")

    assert (done.returncode, done.stderr) == (0, "sheriff: gone.log: No such file or directory\n")
    assert "job.log:3" in done.stdout


def test_a_folder_gives_what_its_files_give(sheriff, tmp_path):
    for name in ("0_cuda.txt", "cuda/3_Test.txt", "deep/er/rocm.log", ".git/job.log"):
        (tmp_path / "logs" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "logs" / name).write_text(LOG)
    (tmp_path / "logs/core").write_bytes(bytes(100))
    (tmp_path / "logs/loop").symlink_to(".")
    os.mkfifo(tmp_path / "logs/pipe")

    whole = sheriff("logs", "--json")
    apart = sheriff("logs/0_cuda.txt", "logs/core", "logs/deep/er/rocm.log", "--json")

    assert (whole.returncode, whole.stdout, whole.stderr) == (0, apart.stdout, apart.stderr)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["empty"], "empty: the folder holds no log or report"),
        (
            ["job.log", "--head", "HEAD"],
            "--repo and --head need --base, the commit before the change.",
        ),
    ],
)
def test_bad_input_is_one_line_and_exit_2(sheriff, tmp_path, arguments, message):
    (tmp_path / "empty").mkdir()
    done = sheriff(*arguments)

    assert (done.returncode, done.stdout, done.stderr) == (2, "", f"sheriff: {message}\n")


def test_blame_names_the_changed_line(sheriff, tmp_path):
    git = ["git", "-C", tmp_path, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    for divisor in (1, 0):
        (tmp_path / "kernels.py").write_text(f"def lanes():\n    return 32 / {divisor}\n")
        subprocess.run([*git, "add", "kernels.py"], check=True)
        subprocess.run([*git, "commit", "-qm", "Divide"], check=True)

    [finding] = json.loads(sheriff("job.log", "--base", "HEAD~", "--json").stdout)["findings"]

    assert (finding["blame"]["file"], finding["blame"]["line"]) == ("kernels.py", 2)


def test_reading_a_log_loads_no_server_code(sheriff):
    imports = sheriff("job.log", python=("-X", "importtime")).stderr

    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert "re2" in loaded
    assert not loaded & {
        "flask",
        "dbos",
        "sqlalchemy",
        "github",
        "requests",
        "git",
        "pydantic",
        "torch",
    }
