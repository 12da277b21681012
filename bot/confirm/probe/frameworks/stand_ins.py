"""Programs that go first on the PATH of a job's script, in place of those that it must not run.

The runner's set-up has installed what the tests need, into an environment that others may share.
"""

from __future__ import annotations

import shlex
import shutil

from ..tree import Tree

_INSTALLERS = (
    "pip",
    "pip3",
    "uv",
    "poetry",
    "conda",
    "mamba",
    "micromamba",
    "apt",
    "apt-get",
    "dnf",
    "yum",
)
_CHECKS = ("ruff", "flake8", "black", "isort", "mypy", "pyright", "pylint", "pre-commit")
_MOST_NAMED = 3
# `uv run` would make an environment of its own, so its command runs in the runner's.
_SCRIPT = """\
#!/bin/sh
case "{name} $*" in
  python*" -m pip install"*|python*" -m pip uninstall"*|"uv pip install"*|"uv sync"*) skip=1 ;;
  python*) ;;
  "uv run "[!-]*|"poetry run "[!-]*) shift; exec "$@" ;;
  "{name} install"*|"{name} uninstall"*|"{name} -"*" install"*|"{name} update"*) skip=1 ;;
esac
if [ -n "$skip" ]; then echo "{name} $*" >> {log}; exit 0; fi
exec {real} "$@"
"""


class StandIns:
    def __init__(self, tree: Tree, skip_checks: bool) -> None:
        """With `skip_checks`, a linter that the runner lacks can't keep the tests from running."""
        self.folder, self._log = tree.scratch / "bin", tree.scratch / "left-out"
        self.folder.mkdir()
        self._log.touch()
        path = tree.environment["PATH"]
        for name in ("python", "python3", *_INSTALLERS):
            real = shutil.which(tree.python if name.startswith("python") else name, path=path)
            words = {"log": str(self._log), "real": real or f"/usr/bin/{name}"}
            self._write(
                name, _SCRIPT.format(name=name, **{k: shlex.quote(v) for k, v in words.items()})
            )
        self._write(
            "sudo", '#!/bin/sh\nwhile [ "${1#-}" != "$1" ]; do shift; done\nexec env "$@"\n'
        )
        for name in _CHECKS if skip_checks else ():
            self._write(name, "#!/bin/sh\n")

    def installs_left_out(self) -> list[str]:
        lines = self._log.read_text(errors="replace").splitlines()
        return [line[:100] for line in dict.fromkeys(lines)][:_MOST_NAMED]

    def _write(self, name: str, script: str) -> None:
        (self.folder / name).write_text(script)
        (self.folder / name).chmod(0o755)
