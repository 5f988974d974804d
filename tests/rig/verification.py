"""Running a verification, and short forms of its result to compare."""

import asyncio

from longrein import verify
from longrein.verify._api import check_folder
from longrein.verify._model.options import Options
from longrein.verify._model.verdict import exit_code_of


def check_once(repo, *, base=None, **options):
    """`verify.check` without its reruns of failures, each of which costs another build."""
    return asyncio.run(check_folder(repo, base, Options(investigate=False, **options)))


def excused(repo):
    """The exit code of `longrein verify --allow-preexisting`, and its reasons."""
    verification = verify.check(repo)
    return exit_code_of(verification, allow_preexisting=True), *codes(verification)


def codes(verification):
    return [reason.code for reason in verification.reasons]


def outcome(verification):
    return verification.verdict, *codes(verification)


def kinds(verification):
    return [command.kind for command in verification.commands]


def paths(verification):
    return sorted(module.path for module in verification.modules)
