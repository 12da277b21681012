"""git's proc-receive hook: the one hook that can refuse a ref in GitHub's own words."""

import fnmatch
import json
import os
import subprocess
import sys

_ZERO = "0" * 40


def _git(*arguments):
    done = subprocess.run(["git", *arguments], capture_output=True, text=True)
    return done.stdout.split("\n")[:-1]


def _read():
    lines = []
    while size := int(sys.stdin.buffer.read(4), 16):
        lines.append(sys.stdin.buffer.read(size - 4).decode())
    return lines


def _write(lines):
    packets = (b"%04x%s" % (len(line.encode()) + 4, line.encode()) for line in lines)
    sys.stdout.buffer.write(b"".join(packets) + b"0000")
    sys.stdout.buffer.flush()


def _new_workflow(tip):
    """A workflow that the push changes. One that a branch already has, byte for byte, is free."""
    options = ("--format=", "--name-only", "--no-renames", "--diff-filter=d", "-m")
    branches = _git("for-each-ref", "--format=%(objectname)", "refs/heads")
    for path in _git("log", *options, tip, "--not", "--branches", "--", ".github/workflows"):
        blobs = [_git("rev-parse", "-q", "--verify", f"{at}:{path}") for at in (tip, *branches)]
        if blobs[0] not in blobs[1:]:
            return path
    return None


def _refusal(rules, new, ref):
    branch = ref.removeprefix("refs/heads/")
    if any(fnmatch.fnmatchcase(branch, pattern) for pattern in rules["protected"]):
        print(f"error: GH006: Protected branch update failed for {ref}.", file=sys.stderr)
        return "protected branch hook declined"
    if rules["fault"]:
        return rules["fault"]
    is_ruled = any(fnmatch.fnmatchcase(branch, pattern) for pattern in rules["signed_only"])
    brought = _git("rev-list", new, "--not", "--branches") if is_ruled and new != _ZERO else []
    if set(brought) - set(rules["signed"]):
        said = f"error: GH013: Repository rule violations found for {ref}."
        print(f"{said}\n\n- Commits must have verified signatures.\n", file=sys.stderr)
        return "push declined due to repository rule violations"
    if not rules["workflows"] and new != _ZERO and (path := _new_workflow(new)):
        return f"refusing to allow a GitHub App to create or update workflow `{path}` without `workflows` permission"
    return None


def _main():
    rules = json.loads(os.environ["PUSH_RULES"])
    _read()
    _write(["version=1\0"])
    report = []
    for command in _read():
        _, new, ref = command.split()
        reason = _refusal(rules, new, ref)
        report += [f"ng {ref} {reason}"] if reason else [f"ok {ref}", "option fall-through"]
    _write(report)


if __name__ == "__main__":
    _main()
