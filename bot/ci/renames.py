"""What tests and files were called at another commit."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from bot.logs.failure import Failure

Definition = tuple[str, str, str]  # a test's file, its class or "", and its function

# PyTorch makes `TestOpsCUDA::test_add_cuda_float32` of `TestOps::test_add`.
_GENERATED = r"(?:CPU|CUDA|XPU|MPS|META|_(?:cpu|cuda|xpu|mps|meta)(?:_\w+)?)?"


@dataclass(frozen=True)
class Renames:
    """From the names at one commit to those at another."""

    files: Mapping[str, str] = field(default_factory=dict)
    tests: Mapping[Definition, Definition] = field(default_factory=dict)

    def of_test(self, test: str) -> str:
        name, bracket, parameters = test.partition("[")
        for here, there in self.tests.items():
            if (renamed := _renamed(name, here, there)) is not None:
                return renamed + bracket + parameters
        return self._of_files(name) + bracket + parameters

    def of_failure(self, failure: Failure) -> Failure:
        """The failure as it would read there. Its text may quote its file, class and function."""
        if not (self.files or self.tests):
            return failure
        test = failure.test and self.of_test(failure.test)
        ours, theirs = (re.findall(r"\w+", each or "")[::-1] for each in (failure.test, test))
        words = {word: other for word, other in zip(ours, theirs, strict=False) if word != other}

        def there(line: str) -> str:
            line = self._of_files(line)
            return re.sub(r"\w+", lambda word: words.get(word[0], word[0]), line) if words else line

        headline, detail = there(failure.headline), tuple(map(there, failure.detail))
        return replace(failure, test=test, headline=headline, detail=detail)

    def _of_files(self, text: str) -> str:
        for here, there in self.files.items():
            if here.rpartition("/")[2].removesuffix(".py") in text:
                for ours, theirs in _spellings(here, there):
                    pattern = rf"(?<![\w.-]){re.escape(ours)}(?!\w)"
                    if re.search(pattern, text):
                        return re.sub(pattern, theirs.replace("\\", r"\\"), text)
        return text


def _renamed(name: str, here: Definition, there: Definition) -> str | None:
    if here[2] not in name:
        return None
    for ours, theirs in _spellings(here[0], there[0]):
        mark = "::" if ours.endswith(".py") else "."
        owner = f"{re.escape(here[1])}({_GENERATED}){mark}" if here[1] else "()"
        pattern = f"{re.escape(ours + mark)}{owner}{re.escape(here[2])}({_GENERATED})"
        if found := re.fullmatch(pattern, name):
            parts = theirs, there[1] and there[1] + found[1], there[2] + found[2]
            return mark.join(filter(None, parts))
    return None


def _spellings(here: str, there: str) -> Iterator[tuple[str, str]]:
    """Logs name a file from whichever folder the tests ran in, and unittest as a module."""
    ours, theirs = here.split("/"), there.split("/")
    for start in range(len(ours)):
        shared = ours[:start] == theirs[:start]
        paths = "/".join(ours[start:]), "/".join(theirs[start:] if shared else theirs[-1:])
        yield paths
        if here.endswith(".py") and "test" in ours[-1]:
            yield _module(paths[0]), _module(paths[1])


def _module(path: str) -> str:
    return path.removesuffix(".py").replace("/", ".")
