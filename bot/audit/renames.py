"""What became of each of the base's tests: it may have moved, or changed its name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from bot.audit.widening import widens
from bot.confirm.probe.test_inventory.model import Family, Sketch

_SUFFIX = re.compile(
    r"cpu|cuda|xpu|mps|meta|hpu|xla|lazy|rocm|gpu|bool|half|double|long|c?float|cdouble"
    r"|(b?float|complex|q?u?int|fp|bf)\d+|int|e\dm\d\w*"
)
_CLASS_SUFFIX = re.compile(r"(_?(CPU|CUDA|XPU|MPS|Device(Type)?))+$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class WrittenTest:
    """One test as it was written, on all of its devices."""

    path: str
    owner: str
    name: str
    families: tuple[Family, ...]

    @property
    def key(self) -> tuple[str, str, str]:
        return self.path, self.owner, self.name

    @property
    def body(self) -> str:
        return self.families[0].body

    @property
    def sketch(self) -> Sketch:
        return self.families[0].sketch

    @property
    def collected(self) -> bool:
        return self.families[0].collected

    @property
    def cases(self) -> list[str]:
        return [case for family in self.families for case in family.cases]


def trace(
    before: Iterable[Family], after: Iterable[Family]
) -> Iterator[tuple[WrittenTest, list[Family]]]:
    """Each of the base's tests, with the families at head that carry it on."""
    old, new = _written(before), _written(after)
    yield from ((test, list(new[key].families)) for key, test in old.items() if key in new)
    lost = [test for key, test in old.items() if key not in new]
    new_tests = _NewTests([test for key, test in new.items() if key not in old], new.values())
    # Each rule serves every test before the next is tried, so a namesake takes no true successor.
    exact = new_tests.suffixed, new_tests.moved, new_tests.namesake
    renamed = partial(new_tests.renamed, in_place=True), new_tests.renamed
    for rule in (*exact, *renamed, new_tests.widened):
        found = [(test, rule(test)) for test in lost]
        lost = [test for test, successors in found if not successors]
        for test, successors in found:
            if successors:
                yield test, [family for each in successors for family in each.families]
    yield from ((test, _absorbing(test, old, new)) for test in lost)


class _NewTests:
    """The tests that are new at head. Only they can stand in for one that has gone."""

    def __init__(self, tests: Sequence[WrittenTest], everyone: Iterable[WrittenTest]) -> None:
        self._homes = {(test.path, test.owner) for test in everyone}
        self._by_stem, self._by_body = defaultdict(list), defaultdict(list)
        self._by_action: dict[str, list[WrittenTest]] = defaultdict(list)
        self._claims: Counter[tuple[WrittenTest, str]] = Counter()
        self._taken: set[WrittenTest] = set()
        for test in tests:
            self._by_stem[_split(test.name)[0]].append(test)
            self._by_body[test.body].append(test)
            for action in ("", *test.sketch.actions.split()):
                self._by_action[action].append(test)

    def suffixed(self, test: WrittenTest) -> list[WrittenTest]:
        alike = (h for h in self._named(test) if h.path == test.path and _same_class(h, test))
        return self._claim(test, list(alike))

    def moved(self, test: WrittenTest) -> list[WrittenTest]:
        named = self._named(test)
        same_code = [each for each in named if test.body and each.body == test.body]
        same_class = [each for each in named if test.owner and _same_class(each, test)]
        return self._claim(test, (same_code or same_class)[:1])

    def namesake(self, test: WrittenTest) -> list[WrittenTest]:
        """With other code, in another file, `test_init` is a stranger while its old home stands."""
        uprooted = (test.path, test.owner) not in self._homes
        near = [each for each in self._named(test) if uprooted or each.path == test.path]
        return self._claim(test, near[:1])

    def renamed(self, test: WrittenTest, in_place: bool = False) -> list[WrittenTest]:
        same_code = self._by_body[test.body] if test.body else []
        near = (each for each in same_code if each.path == test.path or not in_place)
        return self._claim(test, [each for each in near if each not in self._taken][:1])

    def widened(self, test: WrittenTest) -> list[WrittenTest]:
        """Several tests may have become one, but a test that was only renamed stands for one."""
        uprooted = (test.path, test.owner) not in self._homes
        actions = "", *test.sketch.actions.split()
        wider = (
            each
            for each in min((self._by_action[action] for action in actions), key=len)
            if (uprooted or each.path == test.path)
            and not (each in self._taken and each.sketch == test.sketch)
            and widens(each.sketch, test.sketch, _similar_names(each, test))
        )
        return self._claim(test, list(islice(wider, 1)))

    def _named(self, test: WrittenTest) -> list[WrittenTest]:
        """The new tests of that name. Each has room for a namesake per case, as classes merge."""
        return [
            each
            for each in self._by_stem[_split(test.name)[0]]
            if self._claims[each, test.name] < len(each.families[0].cases)
            and any(_covers(case, test.name) for case in each.cases)
        ]

    def _claim(self, test: WrittenTest, successors: list[WrittenTest]) -> list[WrittenTest]:
        self._claims.update((each, test.name) for each in successors)
        self._taken.update(successors)
        return successors


def _absorbing(
    test: WrittenTest,
    old: dict[tuple[str, str, str], WrittenTest],
    new: dict[tuple[str, str, str], WrittenTest],
) -> list[Family]:
    """`test_x_cuda` lives on in a `test_x` that has only now got a case for CUDA."""
    key = test.path, test.owner, _split(test.name)[0]
    if key not in old or key not in new:
        return []
    had, has = (any(_covers(case, test.name) for case in side[key].cases) for side in (old, new))
    return list(new[key].families) if has and not had else []


def _written(families: Iterable[Family]) -> dict[tuple[str, str, str], WrittenTest]:
    grouped = defaultdict(list)
    for family in families:
        grouped[family.path, family.owner, family.name].append(family)
    return {key: WrittenTest(*key, tuple(members)) for key, members in grouped.items()}


def _split(name: str) -> tuple[str, set[str]]:
    """A name's stem, and the devices and dtypes that follow it."""
    words, suffixes = name.split("_"), set()
    while len(words) > 2 and _SUFFIX.fullmatch(words[-1]):
        suffixes.add(words.pop())
    return "_".join(words), suffixes


def _covers(case: str, name: str) -> bool:
    """Whether a case still names each device and dtype that the test's name did."""
    return _split(name)[1] <= set(re.split(r"[\W_]+", case))


def _similar_names(new: WrittenTest, old: WrittenTest) -> bool:
    """One name is the other with words added, and no device or dtype is plainly dropped."""
    ours, theirs = set(new.name.split("_")), set(old.name.split("_"))
    covered = any(_covers(case, old.name) for case in new.cases)
    return (ours < theirs or theirs < ours) and (covered or new.sketch.repeats)


def _same_class(one: WrittenTest, other: WrittenTest) -> bool:
    return _CLASS_SUFFIX.sub("", one.owner) == _CLASS_SUFFIX.sub("", other.owner)
