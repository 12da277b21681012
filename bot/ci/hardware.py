"""What a CI job's name and its runner's labels say about the machine that it ran on."""

import re
from collections.abc import Iterable

from bot.ci.job_names import device_kind, runner_in

# Cards, and the AWS instance families that carry them.
_ARCHITECTURES = {
    "v100|p3": "sm_70",
    "t4|g4dn": "sm_75",
    "a100|p4de?": "sm_80",
    "a10g?|g5": "sm_86",
    "l4|l40s?|g6e?": "sm_89",
    "h100|h200|p5(?:en?)?": "sm_90",
    "b200": "sm_100",
    "mi2[015]0x?": "gfx90a",
    "mi3(?:00|25)[ax]?": "gfx942",
    "mi35[05]x?": "gfx950",
}
_AWS_SIZE = re.compile(r"\bg(?:4dn|5|6e?)\.(\d*)xlarge")
_AWS_COUNTS = {"12": 4, "24": 4, "48": 8}
# Labels may be unique to a run, so only these words count.
_MACHINE = re.compile(
    rf"\b(?:{'|'.join(_ARCHITECTURES)}|[rg]tx-?a?\d{{4}}|g?[abh][1-8]00|a[346]0|h20|navi\d+"
    r"|gfx\w+|mi\d{2,3}\w?|v[4-7][ep]?(?=-\d)|gaudi\d?|pvc|bmg|m[1-5]"
    r"|windows|macos|arm(?:64)?|aarch64|s390x|ppc64le|riscv64)\b"
)
_MODEL = re.compile(r"\b(?!am2\b|amz\d|py\d|ubuntu\d)[a-z]+\d\w*")


def hardware_of(name: str, labels: Iterable[str] = ()) -> str:
    """A few words that differ between kinds of machine, and outlast a runner's renaming."""
    text = _plain(name, labels)
    words = {*_MACHINE.findall(text), *_MODEL.findall(_plain(runner_in(name)))}
    count = gpu_count(name, labels)
    several = f"x{count}" if count and count > 1 else None
    return " ".join(filter(None, [device_kind(name, labels), *sorted(words), several]))


def architecture(name: str, labels: Iterable[str] = ()) -> str | None:
    name = _plain(name, labels)
    # A card says what the job ran on, whereas `sm86` may say only what it was built for.
    for cards, target in _ARCHITECTURES.items():
        if re.search(rf"\b(?:{cards})\b", name):
            return target
    if found := re.search(r"\bgfx[0-9a-f]{3,4}\b", name):
        return found[0]
    found = re.search(r"\bsm-?(\d{2,3})a?\b", name)
    return f"sm_{found[1]}" if found else None


def gpu_count(name: str, labels: Iterable[str] = ()) -> int | None:
    name = _plain(name, labels)
    if found := _AWS_SIZE.search(name):
        return _AWS_COUNTS.get(found[1], 1)
    found = re.search(r"\b([1-8])-?gpus?\b|\bgpu\.(?:\w+\.)?([1-8])\b", name)
    return int(found[1] or found[2]) if found else None


def _plain(name: str, labels: Iterable[str] = ()) -> str:
    return " ".join([name, *labels]).lower().replace("_", "-")
