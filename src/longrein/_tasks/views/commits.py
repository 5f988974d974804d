"""A task's work in the words of a commit. They come from the agent's answer, since a prompt is a wish."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from longrein._core.secrets.mask import masked
from longrein._core.text import counted
from longrein._github.texts import inert
from longrein._tasks.model.report import Report
from longrein.verify._internal import summarize

SUBJECT_LIMIT = 72
_OPENING = (
    r"(?i)^(?:(?:all )?done|ok(?:ay)?|perfect|great|summary)\b[\s.,:!—-]*"
    r"|^I(?:['\u2019]ve| have)?(?: now| just)? "
)
_ABOUT_THE_WORK = r"(?i)^(?:here|let me|I|all (?:\d+ |the )?tests|(?:the )?tests?(?: now| all)* pass)\b"


def subject_of(report: Report, otherwise: str = "") -> str:
    """Of a masked report. The first attempt's answer is about the task, and later ones about fixes."""
    answer = report.attempts[0].text[:4000] if report.attempts else ""
    files = report.changed_files
    by_files = (
        f"Update {files[0]}" + f" and {counted(len(files) - 1, 'more file')}" * (len(files) > 1)
        if files
        else ""
    )
    said = (
        next(_sentences(answer), "") or masked(otherwise) or by_files or f"Keep the work of task {report.id}"
    )
    return inert(_cut(said), SUBJECT_LIMIT)


def commit_message(report: Report, otherwise: str = "") -> str:
    report = masked(replace(report, prompt=report.prompt[:10_000]))  # One part may reveal a secret.
    evidence = summarize(report.verification).line if report.verification else "not verified"
    checks = textwrap.fill(f"Checked by longrein: {inert(evidence, 300)}", SUBJECT_LIMIT)
    return f"{subject_of(report, otherwise)}\n\n{checks}\n\nLongrein-Task: {report.id} ({report.agent})\n"


def _sentences(answer: str) -> Iterator[str]:
    """Those of its first lines that could be a subject."""
    prose = [line for line in answer.partition("```")[0].splitlines() if line.strip() and line[0] not in "#|"]
    for line in prose[:2]:
        for sentence in re.split(r"(?<=[.!?])\s+", re.sub(r"\*\*|`|^\s*(?:[-*]|\d+\.) ", "", line.strip())):
            while (shorter := re.sub(_OPENING, "", sentence)) != sentence:
                sentence = shorter
            if len(sentence.split()) >= 3 and sentence[-1] != "?" and not re.match(_ABOUT_THE_WORK, sentence):
                first, space, rest = sentence.rstrip(".!:").partition(" ")
                yield (first.capitalize() if first.isalpha() and first.islower() else first) + space + rest


def _cut(said: str) -> str:
    """At the end of a clause if that leaves enough, and else between words."""
    if len(said) <= SUBJECT_LIMIT:
        return said
    clause = re.match(rf"(.{{30,{SUBJECT_LIMIT}}})(?:[,;:] | [—-] | so | and | which | because )", said)
    return clause[1].rstrip(",;") if clause else said[: SUBJECT_LIMIT - 1].rsplit(" ", 1)[0] + "…"
