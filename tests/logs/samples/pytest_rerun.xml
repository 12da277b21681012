<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="1" skipped="0" tests="2" time="0.056" timestamp="2026-12-25T11:31:32.936040+00:00" hostname="ci"><testcase classname="test_retry" name="test_settles" time="0.001" /><testcase classname="test_retry" name="test_settles" time="0.000" /><testcase classname="test_retry" name="test_broken" time="0.001" /><testcase classname="test_retry" name="test_broken" time="0.000"><failure message="assert (1 + 1) == 3">def test_broken():
&gt;       assert 1 + 1 == 3
E       assert (1 + 1) == 3

test_retry.py:8: AssertionError</failure></testcase></testsuite></testsuites>