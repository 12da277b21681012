"""The lines with which tools declare success, from the widest claim to the narrowest."""

from bot.lazy_pattern import lazy_pattern

BUILD_PASSED = lazy_pattern(r"(?:\[INFO\] )?BUILD SUCCESS|INFO: Build completed successfully")
RUN_PASSED = lazy_pattern(
    rf"{BUILD_PASSED.pattern}|=* ?\d+ passed(?!.*(?:\bfailed|error)).* in [\d.]+s|OK(?: \(.*\))?$"
    r"|100% tests passed|Tests: +(?:\d+ skipped, )?\d+ passed|.* was successful, full logs"
)
SOMETHING_PASSED = lazy_pattern(
    rf"{RUN_PASSED.pattern}|test result: ok|\[  PASSED  \]|\S+::\S+ PASSED|.* \.\.\. ok$"
    r"|\s+\d+ passing\b|\s*(?:--- )?PASS\b|ok  \t|Successfully (?:installed|built)"
    r"|-- Configuring done|(?:\[INFO\] )?Tests run: \d+, Failures: 0, Errors: 0"
)
