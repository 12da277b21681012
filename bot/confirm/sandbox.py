"""bubblewrap, showing a commit's code its own folder, a toolchain, the GPUs and nothing else."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.errors import BadInput

_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
    *("--die-with-parent", "--new-session", "--clearenv"),
    *("--dev", "/dev", "--proc", "/proc"),
)
_OLDEST = (0, 8)  # for --disable-userns
_SHARE_FOR_SHM = 4  # of the memory, one part in so many: no process answers for what lies there
_SYSTEM = (
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/sys/devices/system/cpu",  # torch can't start on Arm without it
)
_SYSTEM_SETTINGS = ("passwd", "group", "hosts", "java*", "maven", "OpenCL")
_NETWORK_SETTINGS = ("resolv.conf", "nsswitch.conf", "ssl/certs", "pki/tls/certs", "pki/ca-trust")
_GPU_NODES = ("nvidia*", "kfd", "dri", "dxg")
_SECRET_PATHS = ("GITHUB_PRIVATE_KEY_FILE", "SHERIFF_DATA", "SHERIFF_CONFIG")
_USUAL_SECRETS = (".sheriff", "config.yaml", ".env")


@dataclass(frozen=True)
class Sandbox:
    readable: tuple[Path, ...]
    gpus: bool

    def check(self) -> None:
        """Refuse to go on unless a sandbox really starts here."""
        remedy = (
            "Install bubblewrap 0.8 or later and allow user namespaces, or set `sandbox: none`."
        )
        if not shutil.which("bwrap"):
            raise BadInput(f"Tests can't run: bwrap is not installed. {remedy}")
        said = subprocess.run(["bwrap", "--version"], capture_output=True, text=True, check=False)
        if (version := re.search(r"(\d+)\.(\d+)\S*", said.stdout)) and (
            int(version[1]),
            int(version[2]),
        ) < _OLDEST:
            raise BadInput(
                f"Tests can't run: the sandbox needs bubblewrap 0.8 or later, and this is "
                f"{version[0]}. Upgrade it, or set `sandbox: none`."
            )
        argv = self.wrap(["/bin/true"], {}, Path("/"), {}, network=False)
        trial = subprocess.run(argv, env={}, capture_output=True, text=True, check=False)
        if trial.returncode:
            raise BadInput(f"Tests can't run: {trial.stderr.strip()}. {remedy}")

    def wrap(
        self,
        argv: Sequence[str],
        writable: Mapping[Path, Path],
        cwd: Path,
        env: Mapping[str, str],
        *,
        network: bool,
    ) -> list[str]:
        """The command to start. Give it an empty environment: /proc/1/environ would show it.

        `writable` maps folders in the sandbox to ours.
        """
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        words = [shutil.which("bwrap") or "bwrap", *_ISOLATION, *self._mounts(writable, network)]
        words += ["--size", str(memory // _SHARE_FOR_SHM), "--tmpfs", "/dev/shm"]
        if network:
            words.append("--share-net")
        for node in (node for glob in _GPU_NODES if self.gpus for node in Path("/dev").glob(glob)):
            words += ["--dev-bind", str(node), str(node)]
        for name, value in env.items():
            words += ["--setenv", name, value]
        return [
            *words,
            "--remount-ro",
            "/dev",
            "--remount-ro",
            "/",
            "--chdir",
            str(cwd),
            "--",
            *argv,
        ]

    def _mounts(self, writable: Mapping[Path, Path], network: bool) -> list[str]:
        settings = _SYSTEM_SETTINGS + (_NETWORK_SETTINGS if network else ())
        shown = [*map(Path, _SYSTEM), *self.readable]
        shown += [Path("/sys"), *Path("/opt").glob("rocm*")] if self.gpus else []
        shown += [path for glob in settings for path in Path("/etc").glob(glob)]
        mounts = [(path, ["--ro-bind-try", str(path), str(path)]) for path in dict.fromkeys(shown)]
        # Sheriff's own files may lie inside something shown, as in /usr/src/app.
        for secret in _secrets():
            for path in dict.fromkeys(shown):
                if path.resolve() in secret.parents:
                    alias = path / secret.relative_to(path.resolve())
                    cover = ["--tmpfs"] if secret.is_dir() else ["--ro-bind", os.devnull]
                    mounts.append((alias, [*cover, str(alias)]))
        mounts += [(there, ["--bind", str(here), str(there)]) for there, here in writable.items()]
        outermost_first = sorted(mounts, key=lambda mount: len(mount[0].parts))
        return [word for _, words in outermost_first for word in words]


def _secrets() -> list[Path]:
    given = (os.environ.get(name, "").strip() for name in _SECRET_PATHS)
    # The usual places too, for when the working folder is itself among what is shown.
    named = [Path(path).expanduser() for path in (*given, *_USUAL_SECRETS) if path]
    if (url := os.environ.get("DATABASE_URL", "").strip()).startswith("sqlite"):
        database = url.partition(":///")[2].partition("?")[0]
        named += [Path(database + suffix) for suffix in ("", "-wal", "-shm")]
    return [path.resolve() for path in (Path.cwd(), *named) if path.exists()]
