"""Read what a probe returns. It ran beside the code under test, so it may say anything."""

import math
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from bot.confirm.probe.model import MAX_TESTS, Observation

MAX_BYTES = 16 * 1024 * 1024
_MAX_LINE = 4000

_T = TypeVar("_T")
_ONE = TypeAdapter(Observation)
_MANY = TypeAdapter(list[Observation])


class BadReport(Exception):
    """The probe gave no usable answer. That excuses nobody and blames nobody."""


def read_observation(data: bytes) -> Observation:
    return _checked(_parse(_ONE, data))


def read_observations(data: bytes) -> list[Observation]:
    """What a whole session on a remote runner returned."""
    return [_checked(observation) for observation in _parse(_MANY, data)]


def _parse(shape: TypeAdapter[_T], data: bytes) -> _T:
    if len(data) > MAX_BYTES:
        raise BadReport(f"The probe's report is over {MAX_BYTES // 2**20} MB.")
    try:
        return shape.validate_json(data, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))[:100]
        raise BadReport(f"The probe's report is malformed: {place} {first['msg']}.") from None


def _checked(observation: Observation) -> Observation:
    results, device = observation.results, observation.device
    lines = [observation.problem, observation.command]
    lines += [line for result in results for line in (result.test, result.headline, *result.ids)]
    if device:
        lines += [device.name, device.architecture, str(device.versions)]
    too_many = max([len(results), *(len(result.ids) for result in results)]) > MAX_TESTS
    too_long = any(len(line or "") > _MAX_LINE for line in lines)
    if too_many or too_long or not 0 <= observation.seconds < math.inf:
        raise BadReport("The probe's report holds a value that is out of bounds.")
    return observation
