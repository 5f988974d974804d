"""Running a verification, and short forms of its result to compare."""

import asyncio

from longrein.verify._api import check_folder
from longrein.verify._model.options import Options


def check_once(repo, *, base=None, **options):
    """`verify.check` without its reruns of failures, each of which costs another build."""
    return asyncio.run(check_folder(repo, base, Options(investigate=False, **options)))


def codes(verification):
    return [reason.code for reason in verification.reasons]


def outcome(verification):
    return verification.verdict, *codes(verification)


def kinds(verification):
    return [command.kind for command in verification.commands]


def paths(verification):
    return sorted(module.path for module in verification.modules)
