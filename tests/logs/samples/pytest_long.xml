<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="2" skipped="0" tests="3" time="0.102" timestamp="2026-12-25T11:31:31.638037+00:00" hostname="ci"><testcase classname="test_kernels.TestKernels" name="test_fine" time="0.001" /><testcase classname="test_kernels.TestKernels" name="test_load" time="0.001"><failure message="RuntimeError: the model could not start">name = 'tiny'

    def load(name):
        try:
&gt;           open(f"weights/{name}.bin")
E           FileNotFoundError: [Errno 2] No such file or directory: 'weights/tiny.bin'

kernels.py:3: FileNotFoundError

The above exception was the direct cause of the following exception:

self = &lt;test_kernels.TestKernels testMethod=test_load&gt;

    def test_load(self):
&gt;       kernels.load("tiny")

test_kernels.py:6: 
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ 

name = 'tiny'

    def load(name):
        try:
            open(f"weights/{name}.bin")
        except OSError as error:
&gt;           raise RuntimeError("the model could not start") from error
E           RuntimeError: the model could not start

kernels.py:5: RuntimeError</failure></testcase><testcase classname="test_kernels.TestKernels" name="test_scale" time="0.001"><failure message="ZeroDivisionError: division by zero">self = &lt;test_kernels.TestKernels testMethod=test_scale&gt;

    def test_scale(self):
&gt;       kernels.scale([1])

test_kernels.py:9: 
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ 
kernels.py:8: in scale
    return [value / 0 for value in values]
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ 

.0 = &lt;list_iterator object at 0x7fab00e81360&gt;

&gt;   return [value / 0 for value in values]
            ^^^^^^^^^
E   ZeroDivisionError: division by zero

kernels.py:8: ZeroDivisionError</failure></testcase></testsuite></testsuites>