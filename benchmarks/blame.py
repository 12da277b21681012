"""How often `sheriff diagnose` blames the right line, on scenarios whose tests are really run.

Each scenario's log is diagnosed twice: against its own diff, and with five unrelated files changed
as well. Run it from the repository's root: `python -m benchmarks.blame`. It needs torch.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from tests.scenarios import SCENARIOS, build

# These reuse the scenarios' own file names, function names and words, to tempt a false match.
UNRELATED = {
    "docs/ops.md": "`clip`, `blocked_sum` and `add_positions` accept bfloat16 on cuda or meta.\n",
    "tools/ops.py": "DTYPE = 'bfloat16'\n\ndef clip(x): ...\n\ndef allocate(size): ...\n",
    "lab/report.py": "def dropout(rows): ...\n\ndef to_numpy(rows): ...\n",
    "examples/test_ops.py": "def test_clip(): ...\n\ndef test_dropout_keeps_signal(): ...\n",
    "requirements.txt": "torch>=2.4\nnumpy>=2\n",
}
ATTEMPTS = 40  # the flaky test fails three runs in ten


def failing_log(repo: Path) -> bytes:
    for _ in range(ATTEMPTS):
        run = subprocess.run(
            [sys.executable, "-m", "pytest"],
            cwd=repo,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        if run.returncode:
            return run.stdout
    sys.exit(f"the tests of {repo.name} never failed")


def add_unrelated_files(repo: Path) -> None:
    for name, text in UNRELATED.items():
        (repo / name).parent.mkdir(exist_ok=True)
        (repo / name).write_text(text)
    git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=dev@example.com"]
    subprocess.run([*git, "add", *UNRELATED], cwd=repo, check=True)
    subprocess.run([*git, "commit", "--quiet", "--message", "Add more"], cwd=repo, check=True)


def blamed(log: bytes, repo: Path, head: str) -> tuple[str, int] | None:
    sheriff = [sys.executable, "-m", "handlers.cli", "diagnose", "-", "--json"]
    change = ["--repo", str(repo), "--base", "good", "--head", head]
    report = subprocess.run([*sheriff, *change], input=log, stdout=subprocess.PIPE, check=True)
    blame = json.loads(report.stdout)["findings"][0]["blame"]
    return blame and (blame["file"], blame["line"])


def main() -> None:
    results = []
    for name in SCENARIOS:
        with tempfile.TemporaryDirectory() as folder:
            repo = Path(folder, name)
            truth: Any = build(name, repo)
            if not truth["failing_tests"] or name == "hang":  # these leave no failure in a log
                continue
            expected = truth["culprit"] and (truth["blame"]["file"], truth["blame"]["line"])
            log = failing_log(repo)
            add_unrelated_files(repo)
            found = [blamed(log, repo, head) for head in ("bad", "main")]
        results += [each == expected for each in found]
        print(f"{name:16} truth {expected}, alone {found[0]}, among others {found[1]}")
    print(f"{sum(results)} of {len(results)} right")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
