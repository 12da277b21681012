"""YAML to a checked model, or to a message that says where the mistake is."""

from pathlib import Path
from typing import Any, ClassVar, TypeVar

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from bot.config.section import Section
from bot.errors import BadInput

S = TypeVar("S", bound=Section)
_LIMIT = 1_000_000
_EXPECTED = {
    "missing": "this key is required",
    "tuple_type": "write a list here, as in [one, two]",
    "dict_type": "write `key: value` pairs here",
    "model_type": "write `key: value` pairs here",
    "string_type": "write one value here, in quotes if it holds punctuation",
}


class _Loader(yaml.SafeLoader):
    """Leaves types to the model, so that branch 2.10 is not 2.1; and refuses a repeated key."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, shape) for tag, shape in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self.buffer = self.buffer.replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        mapping = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in mapping.value:
            if str(key.value) in seen:
                problem = f"'{key.value}' appears twice; merge the two"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return mapping


def read(path: Path, model: type[S]) -> S:
    try:
        with path.open("rb") as file:
            content = file.read(_LIMIT + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}. Set SHERIFF_CONFIG to your file.") from error
    if len(content) > _LIMIT:
        raise BadInput(f"{path} is over the limit of 1 MB. Is it the right file?")
    try:
        return model.model_validate(yaml.load(content, _Loader))
    except yaml.MarkedYAMLError as error:
        raise BadInput(f"{path}{_syntax_mistake(error)}.") from error
    except yaml.YAMLError as error:
        raise BadInput(f"{path} is not plain text in UTF-8. Save it as that.") from error
    except RecursionError:
        raise BadInput(f"{path} is nested too deeply. Is it the right file?") from None
    except ValidationError as error:
        raise BadInput(f"{path}: {_mistake(error.errors()[0]).rstrip('.')}") from error


def _syntax_mistake(error: yaml.MarkedYAMLError) -> str:
    line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
    remedy = "; check the indentation (spaces, not tabs) and quote values that hold punctuation"
    return f"{line}: {error.problem}{remedy if type(error) is not yaml.MarkedYAMLError else ''}"


def _mistake(error: ErrorDetails) -> str:
    place = ".".join(str(part) for part in error["loc"] if part != "[key]")
    if error["type"] == "value_error":
        problem = error["msg"].removeprefix("Value error, ")
    else:
        problem = _EXPECTED.get(error["type"]) or f"{error['msg']}, not {error['input']!r}"
    return f"{place}: {problem}" if place else problem
