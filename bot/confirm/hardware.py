"""What a CI job's name says about the GPUs that it ran on."""

import re
from dataclasses import replace

from bot.confirm.probe.model import Request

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


def on_hardware_of(job_name: str, request: Request) -> Request:
    """The request, such that a pass on other hardware than the job's clears nobody."""
    name = job_name.lower().replace("_", "-")
    return replace(request, architecture=_architecture(name), gpu_count=_count(name))


def _architecture(name: str) -> str | None:
    # A card says what the job ran on, whereas `sm86` may say only what it was built for.
    for cards, architecture in _ARCHITECTURES.items():
        if re.search(rf"\b(?:{cards})\b", name):
            return architecture
    if found := re.search(r"\bgfx[0-9a-f]{3,4}\b", name):
        return found[0]
    found = re.search(r"\bsm-?(\d{2,3})a?\b", name)
    return f"sm_{found[1]}" if found else None


def _count(name: str) -> int | None:
    if found := _AWS_SIZE.search(name):
        return _AWS_COUNTS.get(found[1], 1)
    found = re.search(r"\b([1-8])-?gpus?\b|\bgpu\.(?:\w+\.)?([1-8])\b", name)
    return int(found[1] or found[2]) if found else None
