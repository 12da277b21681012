"""Read what a probe returns. It ran beside the code under test, so it may say anything."""

import math
from dataclasses import replace

from pydantic import TypeAdapter, ValidationError

from bot.confirm.probe.model import (
    MAX_HUNKS,
    MAX_PACKAGES,
    MAX_REPORT_BYTES,
    MAX_TESTS,
    Observation,
    Result,
)
from bot.masking import masked, masked_together

_MAX_LINE = 4000
_MOST_EARLIER = 2_000_000

_OBSERVATION = TypeAdapter(Observation)


class BadReport(Exception):
    """The probe gave no usable answer. That excuses nobody and blames nobody."""

    def __init__(self, reason: str) -> None:
        super().__init__(masked(reason))  # it may quote the probe


def read_observation(data: bytes) -> Observation:
    _check_size(data)
    return _masked(_checked(_parse(data)))


def read_session(data: bytes) -> list[Observation]:
    """A remote runner's observations, one a line. A last line that was cut off is left out."""
    _check_size(data)
    return [_masked(_checked(_parse(line))) for line in data.split(b"\n")[:-1]]


def _check_size(data: bytes) -> None:
    if len(data) > MAX_REPORT_BYTES:
        raise BadReport(f"The probe's report is over {MAX_REPORT_BYTES // 2**20} MB.")


def _parse(data: bytes) -> Observation:
    try:
        return _OBSERVATION.validate_json(data, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))[:100]
        raise BadReport(f"The probe's report is malformed: {place} {first['msg']}.") from None


def _checked(observation: Observation) -> Observation:
    results, device = observation.results, observation.device
    lines = [observation.problem, observation.command, *observation.differences]
    lines += [*observation.ran_first, *observation.packages, *observation.packages.values()]
    lines += [each.file for each in observation.hunks]
    lines += [line for result in results for line in (result.test, result.headline, *result.ids)]
    if device:
        lines += [device.name, device.architecture, str(device.versions)]
    lists = (results, observation.differences, observation.ran_first, *(e.ids for e in results))
    too_many = (
        max(map(len, lists)) > MAX_TESTS
        or len(observation.hunks) > MAX_HUNKS
        or len(observation.groups) not in (0, len(observation.hunks))
        or len(observation.packages) > MAX_PACKAGES
        or not 0 <= observation.earlier <= _MOST_EARLIER
    )
    too_long = any(len(line or "") > _MAX_LINE for line in lines)
    if too_many or too_long or not 0 <= observation.seconds < math.inf:
        raise BadReport("The probe's report holds a value that is out of bounds.")
    return observation


def _masked(observation: Observation) -> Observation:
    def result(of: Result) -> Result:
        headline, output = masked_together([of.headline, of.output])
        return replace(of, headline=headline, output=output)

    problem, command = (
        each and masked(each) for each in (observation.problem, observation.command)
    )
    results = tuple(map(result, observation.results))
    differences = tuple(map(masked, observation.differences))
    return replace(
        observation, results=results, problem=problem, command=command, differences=differences
    )
