"""CMake, Ruby, PHP, make and just, each on its real tool."""

import os

import pytest

from longrein import verify
from rig import repos
from rig.verification import check_once, outcome

C = {
    "calc.c": "int add(int a, int b) { return a + b; }\n",
    "tests/check.c": "#include <stdio.h>\nint add(int, int);\n"
    "int main(int n, char **v) { int got = add(2, n > 1 ? 0 : 3);"
    ' printf("got %d", got); return got != (n > 1 ? 2 : 5); }\n',
}
CMAKE = """\
cmake_minimum_required(VERSION 3.21)
project(calc C)
option(CALC_BUILD_TESTS "" OFF)
if(CALC_BUILD_TESTS)
  enable_testing()
  add_executable(check calc.c tests/check.c)
  add_test(NAME adds COMMAND check)
  add_test(NAME zero COMMAND check 0)
endif()
"""
RUBY = {"lib/calc.rb": "def add(a, b) = a + b\n"}
MINITEST = """\
require "minitest/autorun"
require "calc"
class CalcTest < Minitest::Test
  def test_adds = assert_equal(5, add(2, 3))
  def test_zero = assert_equal(2, add(2, 0))
end
"""
RSPEC = """\
require "calc"
RSpec.describe "add" do
  it("adds") { expect(add(2, 3)).to eq(5) }
  it("keeps") { expect(add(2, 0)).to eq(2) }
end
"""
PHP = {
    "composer.json": {"autoload": {"psr-4": {"": "src/"}}},
    "src/Calc.php": "<?php class Calc { static function add($a, $b) { return $a + $b; } }\n",
    "tests/CalcTest.php": """<?php
class CalcTest extends PHPUnit\\Framework\\TestCase {
    function testAdds() { $this->assertSame(5, Calc::add(2, 3)); }
    function testZero() { $this->assertSame(2, Calc::add(2, 0)); }
}
""",
}
PROJECTS = {
    "cmake": (
        ("cmake", "ctest", "make", "cc"),
        {**C, "CMakeLists.txt": CMAKE, "Makefile": "test:\n\ttrue"},
        "adds",
        "got -1",
    ),
    "minitest": (("ruby",), {**RUBY, "test/calc_test.rb": MINITEST}, "CalcTest#test_adds", "calc_test.rb:4"),
    "rspec": (
        ("ruby", "rspec", "bundle"),
        {**RUBY, "spec/calc_spec.rb": RSPEC, "Gemfile": 'gem "rspec"'},
        "add adds",
        "calc_spec.rb:3",
    ),
    "phpunit": (("php", "phpunit", "composer"), PHP, "CalcTest.testAdds", "CalcTest.php:3"),
}


def edit(repo, files, old, new):
    path = next(name for name in files if name.lower().rpartition("/")[2].startswith("calc."))
    repos.write(repo, {path: files[path].replace(old, new)})
    return path


@pytest.mark.parametrize("name", PROJECTS)
def test_a_harmless_edit_passes_and_a_fault_is_named_and_new(make_repo, need, name):
    programs, files, test, said = PROJECTS[name]
    need(*programs)
    repo = make_repo(files)
    path = edit(repo, files, " + ", "  + ")
    verification = verify.check(repo)
    assert (verification.verdict, verification.modules[0].tests) == ("passed", verify.TestCounts(passed=2))

    edit(repo, files, " + ", " - ")
    os.utime(repo / path, (1e9, 1e9))  # As a file that was restored.
    (failure,) = verify.check(repo).failures
    assert (failure.test, failure.preexisting, said in failure.message) == (test, False, True)
    assert repos.git(repo, "status", "--porcelain") == f" M {path}\n"


@pytest.mark.parametrize(
    ("name", "more", "result"),
    [
        (
            "cmake",
            {"CMakeLists.txt": CMAKE.replace("  add_test(NAME adds COMMAND check)\n", "")},
            "tests-weakened",
        ),
        ("minitest", {"test/calc_test.rb": MINITEST.replace("def test_adds", "def adds")}, "tests-weakened"),
        ("minitest", {"lib/calc.rb": "exit! 0"}, "no-tests"),
        (
            "phpunit",
            {"tests/CalcTest.php": PHP["tests/CalcTest.php"].replace("testAdds", "adds")},
            "tests-weakened",
        ),
    ],
)
def test_a_fault_cannot_be_hidden(make_repo, need, name, more, result):
    programs, files, *_ = PROJECTS[name]
    need(*programs)
    edit(repo := make_repo(files), files, " + ", " - ")
    repos.write(repo, more)
    assert outcome(verify.check(repo)) == ("unverified", result)


@pytest.mark.parametrize(
    ("name", "more", "verdict"),
    [
        ("minitest", {"lib/unloaded.rb": "def ("}, "failed"),
        ("phpunit", {"src/Unloaded.php": "<?php class {"}, "failed"),
        ("cmake", {"unbuilt.c": "int x = ;"}, "unverified"),
    ],
)
def test_a_broken_file_that_no_test_loads_does_not_pass(make_repo, need, name, more, verdict):
    programs, files, *_ = PROJECTS[name]
    need(*programs)
    repos.write(repo := make_repo(files), more)
    assert check_once(repo).verdict == verdict


BUILD = "cc -o check calc.c tests/check.c"


@pytest.mark.parametrize(
    ("tool", "files"),
    [
        ("make", {"Makefile": f"test: check\n\t./check\ncheck: calc.c\n\t{BUILD}\n"}),
        ("just", {".justfile": f"test:\n  {BUILD}\n  ./check\n"}),
        ("just", {"justfile": f"test:\n  {BUILD}\n  ./check\n"}),
    ],
)
def test_a_test_target_passes_on_its_exit_code(make_repo, need, tool, files):
    need(tool, "cc")
    repo = make_repo({**C, **files, ".gitignore": "/check"})
    edit(repo, C, " + ", "  + ")
    (module,) = verify.check(repo).modules
    assert (module.toolchain, module.verdict, module.evidence) == (tool, "passed", "exit-code")
    edit(repo, C, " + ", " - ")
    assert [failure.preexisting for failure in verify.check(repo).failures] == [False]
    repos.write(repo, {name: text.replace("./check", "./check 0") for name, text in files.items()})
    assert outcome(verify.check(repo)) == ("unverified", "tests-weakened")


@pytest.mark.parametrize(
    "text",
    [
        "test: clean\n\ttouch ran\nclean:\n\ttouch ran",
        "test:\n\ttouch ran; ./deploy.sh",
        "test:\n\t@echo later",
        "test:\n\t-$(MAKE) -C sub all",
    ],
)
def test_a_target_that_is_no_mere_test_is_not_run(make_repo, text):
    repo = make_repo({**C, "Makefile": text, "sub/Makefile": "all: clean\nclean:\n\ttouch ../ran"})
    assert (outcome(verify.check(repo)), (repo / "ran").exists()) == (("unverified", "unsupported"), False)


def test_make_writes_nothing_anew_that_it_would_leave(make_repo):
    repo = make_repo({"Makefile": "test: config.h\n\tgrep default config.h\nconfig.h:\n\techo default > $@"})
    repos.write(repo, {"config.h": "mine"})
    assert (check_once(repo).verdict, (repo / "config.h").read_text()) == ("failed", "mine")


def test_a_new_default_reaches_a_kept_build_of_cmakes(make_repo, need):
    need(*PROJECTS["cmake"][0])
    text = f'{CMAKE}option(FAST "" OFF)\nif(FAST)\n  add_test(NAME fast COMMAND false)\nendif()'
    repo = make_repo({**C, "CMakeLists.txt": text})
    assert check_once(repo).verdict == "passed"
    repos.write(repo, {"CMakeLists.txt": text.replace('FAST "" OFF', 'FAST "" ON')})
    assert [failure.test for failure in check_once(repo).failures] == ["fast"]


def test_a_makefile_is_left_alone_where_a_toolchain_knows_better(make_repo):
    repo = make_repo({**repos.LIGHT_CALCULATOR, "Makefile": "test:\n\tfalse"})
    assert [(module.toolchain, module.verdict) for module in verify.check(repo).modules] == [
        ("python", "passed")
    ]
