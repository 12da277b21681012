<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="3" failures="2" disabled="0" errors="0" time="0" timestamp="2026-12-25T11:31:03.534" name="AllTests">
  <testsuite name="Warp" tests="3" failures="2" disabled="0" skipped="0" errors="0" time="0" timestamp="2026-12-25T11:31:03.534">
    <testcase name="Fine" file="warp_test.cpp" line="2" status="run" result="completed" time="0" timestamp="2026-12-25T11:31:03.534" classname="Warp" />
    <testcase name="Size" file="warp_test.cpp" line="3" status="run" result="completed" time="0" timestamp="2026-12-25T11:31:03.534" classname="Warp">
      <failure message="warp_test.cpp:3&#x0A;Expected equality of these values:&#x0A;  32&#x0A;  8 * 8&#x0A;    Which is: 64" type=""><![CDATA[warp_test.cpp:3
Expected equality of these values:
  32
  8 * 8
    Which is: 64]]></failure>
    </testcase>
    <testcase name="Throws" file="warp_test.cpp" line="4" status="run" result="completed" time="0" timestamp="2026-12-25T11:31:03.534" classname="Warp">
      <failure message="unknown file&#x0A;C++ exception with description &quot;no kernel image is available&quot; thrown in the test body." type=""><![CDATA[unknown file
C++ exception with description "no kernel image is available" thrown in the test body.]]></failure>
    </testcase>
  </testsuite>
</testsuites>
