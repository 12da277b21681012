"""The `${{ }}` language, without object filters and `hashFiles`."""

import json
import math
import operator
import re

_EMBEDDED = re.compile(r"\$\{\{((?:'[^']*'|[^'])*?)\}\}")
_TOKEN = re.compile(r"'(?:[^']|'')*'|-?\d+(?:\.\d+)?|[\w-]+|[=!<>]=|&&|\|\||\S")
_STATUS_CHECK = re.compile(r"\b(always|success|failure|cancelled)\(")
_LITERALS = ("true", "false", "null")


class BadExpression(Exception):
    pass


def text(value):
    if isinstance(value, dict | list):
        return "Object" if isinstance(value, dict) else "Array"
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def expand(value, contexts):
    """Fill in a YAML value. A string that is one whole expression keeps that expression's type."""
    if isinstance(value, dict):
        return {key: expand(each, contexts) for key, each in value.items()}
    if isinstance(value, list):
        return [expand(each, contexts) for each in value]
    if not isinstance(value, str):
        return value
    if (whole := _EMBEDDED.match(value.strip())) and whole.end() == len(value.strip()):
        return evaluate(whole[1], contexts)
    return _EMBEDDED.sub(lambda found: text(evaluate(found[1], contexts)), value)


def holds(condition, contexts, status):
    """An `if:`. Unless it asks about `status` itself, it also needs "success"."""
    source = "success()" if condition is None else text(condition)
    if not _STATUS_CHECK.search(source) and status != "success":
        return False
    contexts = {**contexts, "job": {"status": status}}
    return _truthy(expand(source if "${{" in source else f"${{{{ {source} }}}}", contexts))


def evaluate(source, contexts):
    parser = _Parser(source, contexts)
    compute = parser.binary()
    if parser.tokens:
        raise BadExpression(f"Unexpected symbol: '{parser.tokens[0]}' in {source.strip()}")
    return compute()


def _truthy(value):
    return isinstance(value, dict | list) or bool(value)


def _number(value):
    try:
        return float(value or 0)
    except (TypeError, ValueError):
        return math.nan


def _loosely(compare):
    """Strings compare without regard to case, and unlike types compare as numbers."""

    def apply(left, right):
        one, other = left(), right()
        if isinstance(one, str) and isinstance(other, str):
            return compare(one.lower(), other.lower())
        return compare(_number(one), _number(other))

    return apply


def _contains(whole, part):
    lowered = (
        [text(each).lower() for each in whole] if isinstance(whole, list) else text(whole).lower()
    )
    return text(part).lower() in lowered


def _from_json(source):
    try:
        return json.loads(text(source))
    except ValueError as error:
        raise BadExpression(f"Error parsing fromJson: {error}") from None


def _member(holder, key):
    if isinstance(holder, dict):
        return next((v for k, v in holder.items() if k.lower() == text(key).lower()), None)
    return holder[key] if isinstance(holder, list) and key in range(len(holder)) else None


_OPERATORS = (  # loosest first
    {"||": lambda left, right: value if _truthy(value := left()) else right()},
    {"&&": lambda left, right: right() if _truthy(value := left()) else value},
    {"==": _loosely(operator.eq), "!=": _loosely(operator.ne)},
    {
        "<": _loosely(operator.lt),
        "<=": _loosely(operator.le),
        ">": _loosely(operator.gt),
        ">=": _loosely(operator.ge),
    },
)
_FUNCTIONS = {
    "always": lambda: True,
    "contains": _contains,
    "endswith": lambda whole, part: text(whole).lower().endswith(text(part).lower()),
    "format": lambda template, *values: template.format(*map(text, values)),
    "fromjson": _from_json,
    "join": lambda values, separator=",": separator.join(map(text, values)),
    "startswith": lambda whole, part: text(whole).lower().startswith(text(part).lower()),
    "tojson": lambda value: json.dumps(value, indent=2),
}


class _Parser:
    """Each method gives a function that computes its part, so `&&` and `||` can skip theirs."""

    def __init__(self, source, contexts):
        self.tokens = _TOKEN.findall(source)
        self._contexts = contexts

    def binary(self, level=0):
        if level == len(_OPERATORS):
            return self._unary()
        left = self.binary(level + 1)
        while self.tokens and self.tokens[0] in _OPERATORS[level]:
            left = _later(_OPERATORS[level][self._next()], left, self.binary(level + 1))
        return left

    def _unary(self):
        if self._take("!"):
            return _later(lambda operand: not _truthy(operand()), self._unary())
        value = self._primary()
        while self.tokens and self.tokens[0] in ".[":
            key = _later(str, self._next()) if self._next() == "." else self._until("]")
            value = _later(lambda holder, key: _member(holder(), key()), value, key)
        return value

    def _primary(self):
        token = self._next()
        if token == "(":
            return self._until(")")
        if token.startswith("'"):
            return lambda: token[1:-1].replace("''", "'")
        if token in _LITERALS or re.match(r"-?\d", token):
            return _later(json.loads, token)
        if self._take("("):
            return self._call(token.lower())
        if token.lower() not in self._contexts:
            raise BadExpression(f"Unrecognized named-value: '{token}'")
        return lambda: self._contexts[token.lower()]

    def _call(self, name):
        arguments = []
        while not self._take(")"):
            arguments.append(self.binary())
            self._take(",")
        if name in ("success", "failure", "cancelled") and "job" in self._contexts:
            return lambda: self._contexts["job"]["status"] == name
        if name not in _FUNCTIONS:
            raise BadExpression(f"Unrecognized function: '{name}'")
        return lambda: _FUNCTIONS[name](*(argument() for argument in arguments))

    def _until(self, closing):
        inner = self.binary()
        if not self._take(closing):
            raise BadExpression(f"Expected '{closing}'")
        return inner

    def _take(self, token):
        return self.tokens[:1] == [token] and self._next()

    def _next(self):
        if not self.tokens:
            raise BadExpression("Unexpected end of expression")
        return self.tokens.pop(0)


def _later(function, *arguments):
    return lambda: function(*arguments)
