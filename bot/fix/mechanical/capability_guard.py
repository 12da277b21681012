"""Skip a test on hardware that lacks what it needs. This is the one fix that is a skip."""

import ast
import re
from collections.abc import Iterator

from bot.confirm.probe.decision.comparison import names_accelerator
from bot.confirm.probe.model import Device
from bot.fix.mechanical.edits import (
    Edit,
    FailureSite,
    Remedy,
    add_import,
    indent_at,
    insert_lines,
    quoted,
    replace_node,
)
from bot.fix.mechanical.parameters import marked_cases
from bot.history.snapshot import DefinedTest, PythonFile

_NO_GPU = re.compile(r"'CPU' backend|not compiled with CUDA|No (?:CUDA|HIP) GPUs|no NVIDIA driver")
# The GPU could run it, had the build made code for it.
_NOT_BUILT = re.compile(
    r"(?i)kernel.?image|device.?function|binary.?for|code object|TensileLibrary"
)
_ARCHITECTURE = re.compile(r"(?i)\bsm_?(\d{1,2})(\d)(?!\d)")
_CAPABILITY = re.compile(r"(?<![\w.])(\d{1,2})\.(\d)(?![\d]|\.\d)")
_GENERATIONS = {"volta": (7, 0), "turing": (7, 5), "ampere": (8, 0), "ada": (8, 9)}
_GENERATIONS |= {"hopper": (9, 0), "blackwell": (10, 0)}
_HAS_GPU, _LEVEL = "torch.cuda.is_available()", "torch.cuda.get_device_capability()"
_WIDTH = 88


def guard_with_capability(site: FailureSite) -> Iterator[Remedy]:
    test, former, failure = site.test, site.base.test(site.failure.test), site.failure
    lacks_gpu = site.device.kind == "cpu" and _NO_GPU.search(failure.headline)
    if not test or not (lacks_gpu or failure.cause == "unsupported-hardware"):
        return
    is_rewritten = former and _body(former) != _body(test)
    if _NOT_BUILT.search(failure.headline) or (failure.passed_at_base and not is_rewritten):
        return  # this hardware can run the test, so a skip would hide a fault
    if former and (edits := _restored(test, former)):
        yield Remedy("Skip the test on this hardware, by the check that it had.", edits, skips=True)
    uses_torch = any("torch" in _packages(e) for e in (test.file, *(p.file for p in site.places)))
    if uses_torch and (guard := _guard(test.file, site.device, failure.headline)):
        condition, reason = guard
        imports, why = add_import(test.file, "torch"), f"with the reason that it {reason}."
        yield Remedy(f"Skip the test, {why}", [*imports, *_marked(test, *guard)], skips=True)
        mark = f"pytest.mark.skipif({condition}, reason={quoted(test.file, reason)})"
        for edit in marked_cases(test, failure.test, mark):  # in case its other cases pass
            yield Remedy(f"Skip only the cases that fail, {why}", [*imports, edit], skips=True)


def _body(test: DefinedTest) -> list[str]:
    return list(map(ast.dump, test.function.body))


def _packages(file: PythonFile) -> set[str]:
    return {name.partition(".")[0] for name in file.imports.values()}


def _restored(test: DefinedTest, former: DefinedTest) -> list[Edit]:
    """A check for hardware that the change took off the test, or weakened."""
    present = {ast.dump(each): each for each in test.function.decorator_list}
    earlier = {ast.dump(each): each for each in former.function.decorator_list}
    added = {test.file.dotted(each): each for key, each in present.items() if key not in earlier}
    edits = []
    for mark in (each for key, each in earlier.items() if key not in present):
        name, text = former.file.dotted(mark), former.file.text(mark)
        if re.search(r"(?i)skip|require|only|needs", name) and names_accelerator(text):
            if name in added:
                edits.append(replace_node(test.file, added[name], text))
            else:
                indent = indent_at(test.file, test.first_line)
                edits.append(insert_lines(test.file, test.first_line, [f"{indent}@{text}"]))
            if (module := name.partition(".")[0]) in ("pytest", "unittest"):
                edits[:0] = add_import(test.file, module) if text.startswith(module) else []
    return edits


def _guard(file: PythonFile, device: Device, headline: str) -> tuple[str, str] | None:
    """The condition and the reason. It skips no hardware that is not known to lack the feature."""
    own = _capabilities(device.architecture or "")
    needed = min((each for each in _capabilities(headline) if [each] > own), default=None)
    needs = f"needs compute capability {needed[0]}.{needed[1]}" if needed else ""
    unsupported = f"is not supported on {device.architecture}"
    if device.kind == "cpu" and needed:
        return f"not {_HAS_GPU} or {_LEVEL} < {needed}", needs
    if device.kind == "cpu":
        return f"not {_HAS_GPU}", "needs a GPU"
    if device.kind == "cuda" and needed:
        return f"{_HAS_GPU} and {_LEVEL} < {needed}", needs
    if device.kind == "cuda" and own:
        return f"{_HAS_GPU} and {_LEVEL} == {own[0]}", unsupported
    if device.kind == "rocm" and re.fullmatch(r"gfx\w+", device.architecture or ""):
        card = "torch.cuda.get_device_properties(0)"
        name = f"getattr({card}, {quoted(file, 'gcnArchName')}, {quoted(file, '')})"
        return f"{_HAS_GPU} and {quoted(file, str(device.architecture))} in {name}", unsupported
    return None


def _capabilities(text: str) -> list[tuple[int, int]]:
    numbers = _ARCHITECTURE.findall(text) + _CAPABILITY.findall(
        text.lower().partition("capability")[2]
    )
    named = (
        _GENERATIONS[word] for word in re.findall("[a-z]+", text.lower()) if word in _GENERATIONS
    )
    return [*((int(major), int(minor)) for major, minor in numbers), *named]


def _marked(test: DefinedTest, condition: str, reason: str) -> list[Edit]:
    file, indent = test.file, indent_at(test.file, test.first_line)
    if test.owner and test.owner.bases and "pytest" not in file.imports:
        module, mark, reason = "unittest", "unittest.skipIf", quoted(file, reason)
    else:
        module, mark, reason = "pytest", "pytest.mark.skipif", f"reason={quoted(file, reason)}"
    lines = [f"{indent}@{mark}({condition}, {reason})"]
    if len(lines[0]) > _WIDTH:
        deeper = indent_at(file, test.function.body[0].lineno)
        lines = [f"{indent}@{mark}(", f"{deeper}{condition},", f"{deeper}{reason},", f"{indent})"]
    return [*add_import(file, module), insert_lines(file, test.first_line, lines)]
