"""The versions of packages that a job's installers say they installed, or found."""

import re

from bot.logs.text import Log

_MOST = 500
_INSTALLED = re.compile(r"Successfully installed (.+)")
_WHEEL = re.compile(r"(\S+?)-(\d[^\s-]*)(?: |$)")
_ONE = re.compile(
    r"Requirement already satisfied: ([\w.-]+).* \((\d[^\s()]*)\)$"  # pip
    r"|(?: ?\+ )?([A-Za-z][\w.-]*)==(\d[\w.+!-]*)$"  # uv, and `pip freeze`
    r"| *[-•] (?:Installing|Updating|Downgrading) ([\w.-]+) \((?:\S+ -> )?(\d[^\s)]*)\)"  # poetry
    r"| +([\w.-]+) +\S+::\S+?-(\d[\w.+]*)-\S+ *$"  # conda
)
_FROM_THE_CHECKOUT = re.compile(r" *Building editable for ([\w.-]+)")


def packages_in(log: Log) -> dict[str, str]:
    """The last word on each. One that is installed from the checkout is left out."""
    told = [(at, _WHEEL.findall(found[1])) for at, found in log.find(_INSTALLED)]
    told += [(at, [tuple(filter(None, found.groups()))]) for at, found in log.find(_ONE)]
    versions = {name.lower(): version for _, pairs in sorted(told) for name, version in pairs}
    own = {found[1].lower() for _, found in log.find(_FROM_THE_CHECKOUT)}
    others = ((name, version) for name, version in versions.items() if name not in own)
    return dict(list(others)[:_MOST])
