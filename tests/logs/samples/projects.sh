# shellcheck shell=bash
# One function for each sample: it writes a project into the current folder, and runs a tool on it.

put() { mkdir -p "$(dirname "$1")" && cat >"$1"; }
run_pytest() { python -m pytest -p no:cacheprovider -p no:hypothesispytest "$@"; }

python_project() {
  put kernels.py <<'END'
def load(name):
    try:
        open(f"weights/{name}.bin")
    except OSError as error:
        raise RuntimeError("the model could not start") from error

def scale(values):
    return [value / 0 for value in values]
END
  put test_kernels.py <<'END'
import unittest
import kernels

class TestKernels(unittest.TestCase):
    def test_load(self):
        kernels.load("tiny")

    def test_scale(self):
        kernels.scale([1])

    def test_fine(self):
        pass
END
}
sample_pytest_long() { python_project; run_pytest --junitxml=report.xml; }
sample_pytest_short() { python_project; run_pytest --tb=short -v --color=yes; }
sample_pytest_native() { python_project; run_pytest --tb=native; }
sample_pytest_line() { python_project; run_pytest --tb=line; }
sample_pytest_xdist() { python_project; run_pytest -n 1 -v; }
sample_unittest() { python_project; python -m unittest -v; }
sample_traceback() { python_project; python -c 'import kernels; kernels.load("tiny")'; }
sample_pytest_collection() {
  echo 'import missing_kernels' >test_import.py
  echo 'def test_syntax(:' >test_syntax.py
  run_pytest
}
sample_pytest_rerun() {
  put test_retry.py <<'END'
attempts = []

def test_settles():
    attempts.append(1)
    assert len(attempts) > 1

def test_broken():
    assert 1 + 1 == 3
END
  run_pytest -v --reruns 1 -rfR --junitxml=report.xml
}
sample_pytest_subprocess() {
  put test_launch.py <<'END'
import subprocess, sys

def test_launch():
    subprocess.run([sys.executable, "-c", "import missing_kernels"], check=True)
END
  run_pytest --tb=short
}
crashing_project() { printf 'import ctypes\n\ndef test_read():\n    ctypes.string_at(0)\n' >test_crash.py; }
sample_pytest_segfault() { crashing_project; run_pytest -v; }
sample_pytest_worker_crash() { crashing_project; run_pytest -n 1; }
sample_pytest_timeout() {
  printf 'import time\n\ndef test_wait():\n    time.sleep(60)\n' >test_hang.py
  run_pytest -v --timeout 1 --timeout-method thread
}
sample_torch_harness() {
  put test_ops.py <<'END'
import torch
from torch.testing._internal.common_utils import TestCase, run_tests

class TestOps(TestCase):
    def test_sum(self):
        self.assertEqual(torch.ones(4), torch.ones(4) + 1e-3)

if __name__ == "__main__":
    run_tests()
END
  PYTORCH_TEST_WITH_SLOW=1 python test_ops.py
}

linted_project() { printf 'import os\nsize: int =  "large"\n' >shapes.py; }
sample_ruff() { linted_project; ruff check --select F --no-cache; }
sample_ruff_format() { linted_project; ruff format --check --no-cache; }
sample_mypy() { linted_project; mypy shapes.py; }
sample_pip_missing() { python -m pip install --no-index 'missing-kernels==9.9'; }
sample_pip_build() {
  echo 'raise RuntimeError("CUDA_HOME is not set")' | put extension/setup.py
  python -m pip install --no-index --no-build-isolation ./extension
}

broken_c() { printf 'int main(void) {\n  return lanes;\n}\n' >"$1"; }
sample_gcc() { broken_c warp.c; printf 'all:\n\tgcc -c warp.c\n' >Makefile; make; }
sample_clang() { broken_c warp.cpp; clang++ -c warp.cpp; }
sample_nvcc() { broken_c warp.cu; nvcc -c warp.cu; }
sample_ld() { echo 'int launch(); int main() { return launch(); }' >main.cpp; g++ main.cpp; }
sample_cmake() {
  printf 'cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\nfind_package(Warp REQUIRED)\n' >CMakeLists.txt
  cmake -B build
}
sample_asan() {
  printf 'int main() {\n  int *lanes = new int[4];\n  return lanes[4];\n}\n' >warp.cpp
  g++ -g -fsanitize=address warp.cpp && ./a.out
}
gtest_project() {
  put warp_test.cpp <<'END'
#include <gtest/gtest.h>
TEST(Warp, Fine) { std::puts("ERROR: this one is expected"); }
TEST(Warp, Size) { EXPECT_EQ(32, 8 * 8); }
TEST(Warp, Throws) { throw std::runtime_error("no kernel image is available"); }
TEST(Abort, Dies) { std::fflush(stdout); assert(2 < 1); }
END
  g++ warp_test.cpp -lgtest -lgtest_main -o warp_test
}
sample_gtest() { gtest_project; ./warp_test --gtest_filter='Warp.*' --gtest_output=xml:report.xml; }
sample_gtest_abort() { gtest_project; ./warp_test --gtest_filter='Abort.*'; }
sample_ctest() {
  put CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.20)
project(p NONE)
enable_testing()
add_test(NAME reduce COMMAND sh -c "echo starting; echo 'error: sum is 3, not 4'; exit 1")
add_test(NAME settles COMMAND sh -c "test -f seen || { touch seen; exit 1; }")
add_test(NAME hang COMMAND sleep 60)
END
  cmake -B build >/dev/null
  ctest --test-dir build --output-on-failure --timeout 1 --repeat until-pass:2 --output-junit ../report.xml
}
sample_catch2() {
  printf '#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\nTEST_CASE("warp size") { REQUIRE(8 * 8 == 32); }\n' >warp.cpp
  g++ warp.cpp && ./a.out
}

cargo_project() { printf '[package]\nname = "warp"\nedition = "2021"\n' >Cargo.toml; put src/lib.rs; }
sample_rustc() { echo 'pub fn lanes() -> u32 { "32" }' | cargo_project; cargo build --offline; }
sample_cargo_test() {
  printf '#[test]\nfn size() {\n    assert_eq!(8 * 8, 32);\n}\n#[test]\nfn fine() {}\n' | cargo_project
  cargo test --offline
}

java_project() {
  put src/test/java/gpu/WarpTest.java <<'END'
package gpu;
public class WarpTest {
  static int attempts;
  @org.junit.Test public void launch() {
    throw new RuntimeException("launch failed", new IllegalStateException("no device"));
  }
  @org.junit.Test public void settles() { org.junit.Assert.assertTrue(attempts++ > 0); }
}
END
}
sample_javac() { echo 'class Warp { int size = lanes; }' >Warp.java; javac Warp.java; }
sample_maven() {
  java_project
  plugin() {
    local version
    version=$(ls "/usr/share/maven-repo/org/apache/maven/plugins/$1" | sort -V | tail -1)
    echo "<plugin><artifactId>$1</artifactId><version>$version</version></plugin>"
  }
  put pom.xml <<END
<project><modelVersion>4.0.0</modelVersion>
<groupId>gpu</groupId><artifactId>warp</artifactId><version>1</version>
<dependencies><dependency>
<groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
</dependency></dependencies>
<build><plugins>
$(plugin maven-resources-plugin) $(plugin maven-compiler-plugin) $(plugin maven-surefire-plugin)
</plugins></build></project>
END
  cp -rL /usr/share/maven-repo repository 2>/dev/null
  mvn -B -o -Dmaven.repo.local=repository -Dmaven.compiler.source=11 -Dmaven.compiler.target=11 \
    -Dsurefire.rerunFailingTestsCount=1 -DtrimStackTrace=true test
}
sample_gradle() {
  java_project
  put build.gradle <<'END'
apply plugin: 'java'
dependencies { testCompile files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }
test { testLogging.exceptionFormat = 'full' }
END
  gradle --offline --no-daemon --console plain -g home test
}

go_project() { echo 'module warp' >go.mod; put warp_test.go; }
sample_go_test() {
  printf 'package warp\nimport "testing"\nfunc TestSize(t *testing.T) {\n t.Run("wide", func(t *testing.T) {\n  t.Log("starting")\n  t.Errorf("got 64, want 32")\n })\n}\n' | go_project
  go test -v
}
sample_go_panic() {
  printf 'package warp\nimport "testing"\nfunc TestLanes(t *testing.T) {\n var lanes []int\n _ = lanes[3]\n}\n' | go_project
  go test
}
sample_go_build() { printf 'package warp\nvar size = lanes\n' | go_project; go test; }

js_project() {
  echo '{"scripts": {"build": "node build.js"}}' >package.json
  echo "describe('warp', () => { it('has 32 lanes', () => { $1 }) })" >warp.test.js
}
sample_jest() { js_project 'expect(64).toBe(32)'; jest; }
sample_vitest() { js_project 'expect(64).toBe(32)'; NO_COLOR=1 vitest run --globals; }
sample_mocha() { js_project 'require("assert").equal(64, 32)'; mocha warp.test.js; }
sample_node_test() {
  js_project 'require("assert").equal(64, 32)'
  sed -i '1i const {describe, it} = require("node:test")' warp.test.js
  node --test
}
sample_npm() { js_project ''; echo 'require("missing-kernels")' >build.js; npm run build; }
sample_tsc() { echo 'const lanes: number = "32"' >warp.ts; tsc --noEmit warp.ts; }
sample_eslint() {
  echo 'module.exports = [{rules: {"no-undef": "error"}}]' >eslint.config.js
  echo 'lanes + 1' >warp.js
  eslint warp.js
}

sample_shell() { printf 'set -ex\necho "checking for errors"\nnvidia-smy\n' >ci.sh; bash ci.sh; }
sample_shellcheck() { printf '#!/bin/sh\nrm $1\n' >ci.sh; shellcheck ci.sh; }
sample_sphinx() {
  touch conf.py
  printf 'Warp\n====\n\nSee :doc:`lanes`.\n' >index.rst
  sphinx-build -W --keep-going . build
}
sample_rpmbuild() {
  printf 'Name: warp\nVersion: 1\nRelease: 1\nSummary: w\nLicense: MIT\n%%description\n%%files\n/usr/bin/warp\n' >warp.spec
  rpmbuild --define "_topdir $PWD" -bb warp.spec
}
