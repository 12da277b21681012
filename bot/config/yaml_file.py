"""YAML to a checked model, or to a message that says where the mistake is."""

import re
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

    def __init__(self, content: bytes, room: int) -> None:
        super().__init__(content)
        self.buffer = self.buffer.replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
        self._room = room  # for the characters that would be there with each alias written out
        self._sizes: dict[yaml.Node, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        event, room = self.peek_event(), self._room  # type: ignore[no-untyped-call]
        node = super().compose_node(parent, index)
        if isinstance(event, yaml.AliasEvent):
            self._room -= self._sizes.get(node, room + 1)  # with no size yet, it holds itself
        else:
            self._room -= 1 + len(text := getattr(event, "value", ""))
            self._sizes[node] = room - self._room
            if re.search("[\0\ud800-\udfff]", text):
                raise _slip("an escape here stands for no character; remove it", event.start_mark)
        if self._room < 0:
            raise _slip("aliases repeat too much; write the values out", event.start_mark)
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        mapping = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in mapping.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _slip("a key must be a single name", key.start_mark)
            if key.value in seen:
                raise _slip(f"'{key.value}' appears twice; merge the two", key.start_mark)
            seen.add(key.value)
        return mapping


def read(path: Path, model: type[S]) -> S:
    try:
        with path.open("rb") as file:
            content = file.read(_LIMIT + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}. Set SHERIFF_CONFIG to your file.") from error
    if len(content) > _LIMIT:
        raise BadInput(f"{path} is over the limit of 1 MB. Is it the right file?")
    return checked(parse(content, str(path), _LIMIT), str(path), model)


def parse(content: bytes, name: str, limit: int) -> Any:
    """Aliases may make the content a few times as long as the `limit` on its size."""
    try:
        return _Loader(content, room=4 * limit).get_single_data()
    except yaml.MarkedYAMLError as error:
        raise BadInput(f"{name}{_syntax_mistake(error)}.") from error
    except yaml.YAMLError as error:
        raise BadInput(f"{name} is not plain text in UTF-8. Save it as that.") from error
    except RecursionError:
        raise BadInput(f"{name} is nested too deeply. Is it the right file?") from None
    except (ValueError, LookupError, AttributeError, OverflowError) as error:  # as from `!!int x`
        raise BadInput(f"{name} has a `!!` tag or an escape that is wrong. Remove it.") from error


def checked(given: Any, name: str, model: type[S]) -> S:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise BadInput(f"{name}: {_mistake(error.errors()[0]).rstrip('.')}") from error


def _slip(problem: str, place: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=place)


def _syntax_mistake(error: yaml.MarkedYAMLError) -> str:
    line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
    remedy = "; check the indentation (spaces, not tabs) and quote values that hold punctuation"
    if error.problem == "but found another document":
        return f"{line}: `---` starts a second document; remove it"
    return f"{line}: {error.problem}{remedy if type(error) is not yaml.MarkedYAMLError else ''}"


def _mistake(error: ErrorDetails) -> str:
    place = ".".join(str(part) for part in error["loc"] if part != "[key]")
    if error["type"] == "value_error":
        problem = error["msg"].removeprefix("Value error, ")
    else:
        problem = _EXPECTED.get(error["type"]) or f"{_wanted(error)}, not {error['input']!r}"
    return f"{place}: {problem}" if place else problem


def _wanted(error: ErrorDetails) -> str:
    return "write true or false" if error["type"].startswith("bool_") else error["msg"]
