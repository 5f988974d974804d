"""/verify."""

from longrein._channels.chat.context import ChatCall
from longrein._channels.chat.render.reports import describe_verification
from longrein._channels.chat.render.rich import Piece
from longrein._git.repository import existing_folder
from longrein.verify._internal import Options, check_folder


async def verify(call: ChatCall) -> Piece:
    settings, project = call.bot.settings, call.conversation.require_project()
    options = Options(
        everything=call.text.lower() == "all",
        allow_test_changes=project.allow_test_changes,
        gates=project.gates,
        proof=project.proof,
        proof_timeout=project.proof_timeout,
        strict=project.strict,
        confine=settings.config.confine,
        allowances=settings.config.allowances,
        timeout=settings.limits.timeout,
        state=call.bot.state,
    )
    verification = await check_folder(existing_folder(project.path), None, options)
    return describe_verification(verification, "your tree, not the task's branch" if project.worktree else "")
