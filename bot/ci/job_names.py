"""What a CI job's name says: which job it is across shards and commits, and where it runs."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

_MATRIX = re.compile(r"(?P<stem>.*) \((?P<values>[^()]*)\)")
# PyTorch's convention: (config, shard, shard count, runner, flags…).
_SHARDED = re.compile(
    r"(?P<config>[^,]*[^,\d][^,]*), (?P<shard>\d+), (?P<count>\d+), (?P<runner>[^,]+).*"
)
_SHARD = re.compile(
    r"(?i),? ?\b(?:(?:shard|split|chunk|partition)[ _=:-]*\d+(?:(?:/| of )\d+)?"
    r"|(?<![.\d])\d+(?:/| of )\d+)\b(?!\.\d)"
)
_UNSTABLE = re.compile(r"[(,] ?(?:unstable|rerun_disabled_tests)[,)]|^unstable / ", re.IGNORECASE)
_SUMMARY = re.compile(
    r"(?i)(?:\b|_)(?:green|required|pass(?:ed)?|success|status|results?|summary|conclusion|gate"
    r"|ok|done)(?:\b|_)|^check$"
)
_SUMS_UP = re.compile(
    r"(?i)(?<![a-z])(?:green|pass(?:ed)?|success|status|results?|summary|conclusion|ok|done)$"
    r"|^(?:all[-_ ])?required[-_ ]checks$|status[-_ ]checks?$"
)
_NAME_STARTS = r"(?i)(?:.* / )?(?:Run (?:[\w.-]+/)*)?"
_SENDS = re.compile(
    rf"{_NAME_STARTS}(?:post|complete job|upload|publish|deploy|send|submit|notify|codecov"
    r"|coveralls|archive|(?:generate|combine|merge) (?:\w+ )?(?:coverage|report|summary)"
    r"|coverage (?:report|xml|html))s?(?![a-z])"
)
# These may also name what is built or tested, as in "Release build".
_TIDIES = re.compile(
    rf"{_NAME_STARTS}(?:release|push|cache|save|store|collect|clean|tear ?down|stop|remove|report"
    r"|summari[sz]e|comment|print|show|dump|chown)(?:up|s)?(?![a-z])"
)
_ITS_OWN = r"(?i)(?<!after )(?<!for )(?<!of )(?<![a-z])(?:{})s?(?![a-z])"
_RESULTS = r"(?!.*(?:result|report|log|artifact|stat|summary|output|cache|env|dir|folder|file))"
_TESTS = re.compile(_ITS_OWN.format("test|check") + _RESULTS)
_BUILDS = re.compile(_ITS_OWN.format("build|lint|benchmark") + _RESULTS)
_DEVICES = {
    kind: re.compile(rf"(?<![a-z0-9])(?:{words})(?![a-z])", re.IGNORECASE)
    for kind, words in {
        "ROCm": r"rocm|hip|amdgpu|mi[1-4]\d\dx?|gfx\d+[a-z]?",
        "XPU": r"xpu|pvc",
        "MPS": r"mps|(?<!bare[-_ ])metal",
        "TPU": r"tpu",
        "CUDA": r"cuda|cu1\d\d|nvidia|[abh][12]00|v100|a10g|l40s",
        "CPU": r"cpu",
        "GPU": r"gpu",
    }.items()
}
_DEVICE_WORD = re.compile(
    "|".join(rf"{pattern.pattern}[\d.]*" for pattern in _DEVICES.values()), re.IGNORECASE
)


def base_name(name: str) -> str:
    """The name that a job's shards share. Tests move between shards, and runners get renamed."""
    matrix = _MATRIX.fullmatch(name)
    sharded = matrix and _SHARDED.fullmatch(matrix["values"])
    if matrix and sharded and int(sharded["shard"]) <= int(sharded["count"]):
        mode = ", mem_leak_check" if "mem_leak_check" in matrix["values"] else ""
        return f"{matrix['stem']} ({sharded['config']}{mode})"
    return _SHARD.sub("", name).replace("(, ", "(").removesuffix(" ()").strip()


def runner_in(name: str) -> str:
    """The runner that a shard's name gives, and that its base name leaves out."""
    matrix = _MATRIX.fullmatch(name)
    sharded = matrix and _SHARDED.fullmatch(matrix["values"])
    return sharded["runner"] if sharded else ""


def is_named(names: Collection[str], globs: Iterable[str]) -> bool:
    """A name with brackets in it is no glob for itself, so it may also be given as it is."""
    return any(name == glob or fnmatchcase(name, glob) for glob in globs for name in names)


def may_stand_for(names: Iterable[str], job: str) -> bool:
    """Whether jobs that never began include this one: a whole matrix or call has one name."""
    stems = (name.partition("${{") for name in map(base_name, names))
    return any(
        job.startswith(stem if is_cut else (f"{stem} (", f"{stem} / ")) or base_name(job) == stem
        for stem, is_cut, _ in stems
    )


def is_chore(name: str) -> bool:
    """Whether a step or a job only handles results, as far as its name can tell."""
    is_tidying = _TIDIES.match(name) and not _BUILDS.search(name)
    return bool((_SENDS.match(name) or is_tidying) and not _TESTS.search(name))


def is_clean_up(name: str, steps: Collection[str]) -> bool:
    """Whether GitHub added the step, for an action among the job's `steps` to clean up in."""
    return name == "Complete job" or (name.startswith("Post ") and name[len("Post ") :] in steps)


def is_unstable(name: str) -> bool:
    """Whether the project has marked the job as one whose failures don't count."""
    return bool(_UNSTABLE.search(name))


def sounds_like_summary(name: str) -> bool:
    """Whether it may be a job like "all green", which only repeats how the others ended."""
    return bool(_SUMMARY.search(name))


def is_surely_summary(name: str) -> bool:
    """Unlike `check` or `test (required)`, whose names may as well be those of tests."""
    stem = name.rpartition(" / ")[2].partition(" (")[0]
    works = _TESTS.search(stem) or _BUILDS.search(stem)
    return bool(_SUMS_UP.search(stem) or (sounds_like_summary(stem) and not works))


def sounds_idle(name: str) -> bool:
    """Whether a job's name suggests that it checks nothing. Only its log can show otherwise."""
    return is_chore(name) or is_surely_summary(name)


def device_kind(name: str, labels: Iterable[str] = ()) -> str | None:
    """CUDA, ROCm, XPU, MPS, TPU, CPU or just GPU, if the name or the runner's labels say."""
    for text in (base_name(name), " ".join([name, *labels])):
        for kind, pattern in _DEVICES.items():
            if pattern.search(text):
                return kind
    return None


def family(name: str) -> str:
    """The name that a job shares with its twins on other devices."""
    base = base_name(name)
    if " / " in base:  # what comes before is the build's environment
        base = base.rpartition(" / ")[2]
    return " ".join(re.findall(r"[\w.]+", _DEVICE_WORD.sub("", base.replace("_", " ")))).lower()
