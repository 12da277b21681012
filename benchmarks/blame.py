"""How often `sheriff diagnose` blames the right line, and how its time grows with the findings.

    python -m benchmarks.blame [accuracy|speed]

For accuracy, which needs torch, each scenario's tests are really run, and its log is diagnosed
twice: against its own diff, and with five unrelated files changed as well. For speed, 1 and 40
failing tests are each traced to their own file in a diff of 1,000.
"""

import json
import subprocess
import sys
import tempfile
import time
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
FILES = 1000
FINDINGS = 40
ROUNDS = 5
MAX_RATIO = 2


def failing_log(repo: Path, *options: str) -> bytes:
    for _ in range(ATTEMPTS):
        run = subprocess.run(
            [sys.executable, "-m", "pytest", *options],
            cwd=repo,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        if run.returncode:
            return run.stdout
    sys.exit(f"the tests of {repo.name} never failed")


def commit(repo: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (repo / name).parent.mkdir(exist_ok=True)
        (repo / name).write_text(text)
    git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=dev@example.com"]
    subprocess.run([*git, "add", *files], cwd=repo, check=True)
    subprocess.run([*git, "commit", "--quiet", "--message", "Change"], cwd=repo, check=True)


def blamed(log: bytes, repo: Path, base: str, head: str) -> list[tuple[str, int] | None]:
    sheriff = [sys.executable, "-m", "handlers.cli", "diagnose", "-", "--json"]
    change = ["--repo", str(repo), "--base", base, "--head", head]
    report = subprocess.run([*sheriff, *change], input=log, stdout=subprocess.PIPE, check=True)
    blames = (finding["blame"] for finding in json.loads(report.stdout)["findings"])
    return [blame and (blame["file"], blame["line"]) for blame in blames]


def modules(factor: int) -> dict[str, str]:
    function = "def f{0}(x):\n    y = x + {0}\n    return y * {1}\n\n\n"
    text = "".join(function.format(n, 1 if n % 3 else factor) for n in range(9))
    return {f"pkg/m{n}.py": text for n in range(FILES)}


def speed() -> bool:
    test = "def test_{0}():\n    from pkg import m{0}\n    assert m{0}.f3(1) == 4\n\n"
    best: dict[int, float] = {}
    with tempfile.TemporaryDirectory() as folder:
        repo = Path(folder)
        subprocess.run(["git", "init", "--quiet"], cwd=repo, check=True)
        commit(repo, modules(1) | {"test_m.py": "".join(map(test.format, range(FINDINGS)))})
        commit(repo, modules(2))
        logs = {count: failing_log(repo, f"--maxfail={count}") for count in (1, FINDINGS)}
        for count in [*logs] * ROUNDS:  # in turn, so that both meet the same load
            start = time.perf_counter()
            found = blamed(logs[count], repo, "HEAD~", "HEAD")
            best[count] = min(best.get(count, float("inf")), time.perf_counter() - start)
            assert found == [(f"pkg/m{n}.py", 18) for n in range(count)], found
    ratio = best[FINDINGS] / best[1]
    print(f"1 finding {best[1]:.2f} s, {FINDINGS} findings {best[FINDINGS]:.2f} s: {ratio:.2f}x")
    return ratio <= MAX_RATIO


def accuracy() -> bool:
    results = []
    for name in SCENARIOS:
        with tempfile.TemporaryDirectory() as folder:
            repo = Path(folder, name)
            truth: Any = build(name, repo)
            if not truth["failing_tests"] or name == "hang":  # these leave no failure in a log
                continue
            expected = truth["culprit"] and (truth["blame"]["file"], truth["blame"]["line"])
            log = failing_log(repo)
            commit(repo, UNRELATED)
            found = [blamed(log, repo, "good", head)[0] for head in ("bad", "main")]
        results += [each == expected for each in found]
        print(f"{name:16} truth {expected}, alone {found[0]}, among others {found[1]}")
    print(f"{sum(results)} of {len(results)} right")
    return all(results)


def main() -> None:
    parts = {"accuracy": accuracy, "speed": speed}
    passed = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
