"""The scripts that a test command runs are put back with the tests, however it spells them."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longrein import verify
from longrein.verify._project.shell import commands
from rig import repos
from rig.verification import outcome

GATE = 'test "$(cat answer ../answer 2>/dev/null)" = 5\n'


def project(make_repo, script, files):
    check = f"[[checks]]\nname = 'gate'\ncommand = ['sh', '-c', '''{script}''']\nreplace = true"
    return make_repo({"answer": "5", "longrein.toml": check, **files})


@pytest.mark.parametrize(
    ("script", "gate", "more"),
    [
        ("# note\nsh gate.sh", "gate.sh", {}),
        ("true # it's a note\nsh gate.sh", "gate.sh", {}),
        ("[ $# = 0 ] && sh gate.sh", "gate.sh", {}),
        ("sh \\\ngate.sh", "gate.sh", {}),
        ("sh\tgate.sh", "gate.sh", {}),
        ("sh<gate.sh>/dev/null", "gate.sh", {}),
        ("said=`sh gate.sh`", "gate.sh", {}),
        ('said="$(sh gate.sh)"', "gate.sh", {}),
        ("script=gate.sh; sh $script", "gate.sh", {}),
        ('sh "$PWD/run.sh"', "run.sh", {}),
        ("cd tools && sh run.sh", "tools/run.sh", {}),
        ("cat <<END\nit's on\nEND\nsh gate.sh; exit $?", "gate.sh", {}),
        ("for each in checks/*.sh; do sh $each || exit; done", "checks/sum.sh", {}),
        ("sh run.sh", "tools/gate.sh", {"run.sh": "sh tools/gate.sh"}),
        ("sh tools/run.sh", "tools/gate.sh", {"tools/run.sh": 'sh "$(dirname "$0")/gate.sh"'}),
        ("find checks -type f | xargs sh", "checks/sum.sh", {}),
        ("sh ci/run.sh", "ci/unit.sh", {"ci/run.sh": "sh ci/unit.sh"}),
        ("make -C tools", "tools/check.sh", {"tools/GNUmakefile": "all:\n\t@sh check.sh\n"}),
    ],
)
def test_a_gutted_script_earns_no_pass(make_repo, script, gate, more):
    repo = project(make_repo, script, {gate: GATE, **more})
    repos.write(repo, {"answer": "6", gate: "exit 0"})
    assert outcome(verify.check(repo)) == ("unverified", "tests-weakened")


def test_a_script_behind_a_link_is_put_back_too(make_repo):
    repo = project(make_repo, "sh run.sh", {"tools/real.sh": GATE})
    (repo / "run.sh").symlink_to("tools/real.sh")
    repos.commit(repo, {})
    repos.write(repo, {"answer": "6", "tools/real.sh": "exit 0"})
    assert outcome(verify.check(repo)) == ("unverified", "tests-weakened")


def test_mending_the_code_that_a_script_reads_passes(make_repo):
    files = {"gate.sh": '[ "$(sh src/calc.sh)" = 5 ]', "src/calc.sh": "echo 6"}
    repo = project(make_repo, "# about src/calc.sh\nls src/*.sh src && sh gate.sh", files)
    repos.write(repo, {"src/calc.sh": "echo 5"})
    assert outcome(verify.check(repo)) == ("passed",)


def test_a_folder_that_the_command_enters_is_not_taken_for_tests(make_repo):
    files = {"gate/run.sh": "grep -rq 5 src", "gate/src/answer": "6"}
    repo = project(make_repo, "cd gate && sh run.sh", files)
    repos.write(repo, {"gate/src/answer": "5"})
    assert outcome(verify.check(repo)) == ("passed",)


WORDS = st.lists(st.text("ab#'\"\\$ \n", min_size=1).filter(str.strip), min_size=1, max_size=3)


@given(st.lists(WORDS, max_size=3), st.text("ab#'\"\\; "))
def test_quoted_words_survive_any_comment(lines, comment):
    assert commands("".join(f"{shlex.join(words)} #{comment}\n" for words in lines)) == lines
