<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="(empty)"
	tests="3"
	failures="2"
	disabled="0"
	skipped="0"
	hostname="ci"
	time="2"
	timestamp="2026-12-25T11:30:49"
	>
	<testcase name="reduce" classname="reduce" time="0.00316253" status="fail">
		<failure message=""/>
		<system-out>starting
error: sum is 3, not 4
</system-out>
	</testcase>
	<testcase name="settles" classname="settles" time="0.0027626" status="run">
		<system-out></system-out>
	</testcase>
	<testcase name="hang" classname="hang" time="1.00802" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
</testsuite>
