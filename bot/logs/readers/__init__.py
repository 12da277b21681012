"""One small reader for each tool. A reader takes a log and yields what it recognises."""

from collections.abc import Callable, Iterable

from bot.logs.readers import (
    cargo,
    compilers,
    ctest,
    go,
    gtest,
    installers,
    javascript,
    jvm,
    linters,
    native,
    pytest,
    python,
    pytorch,
    runner,
    tornadovm,
    unittest,
    xunit,
)
from bot.logs.sighting import Recovery, Sighting
from bot.logs.text import Log

Reader = Callable[[Log], Iterable[Sighting | Recovery]]

# In both lists, the first reader to claim a line keeps it.
TEST_RUNNERS: tuple[Reader, ...] = (
    pytest.read,
    unittest.read,
    pytorch.read,
    gtest.read,
    ctest.read,
    cargo.read,
    jvm.read_tests,
    tornadovm.read,
    go.read_specs,
    go.read,
    javascript.read_tests,
    xunit.read,
    linters.read_hooks,
)
# These also explain a failed test, from its output.
TOOLS: tuple[Reader, ...] = (
    runner.read,
    python.read_fault_dumps,
    pytest.read_marked,
    gtest.read_assertions,
    linters.read,
    compilers.read,
    python.read_tracebacks,
    python.read_syntax_errors,
    native.read,
    cargo.read_panics,
    cargo.read_errors,
    jvm.read_builds,
    jvm.read_traces,
    javascript.read_traces,
    installers.read,
)
