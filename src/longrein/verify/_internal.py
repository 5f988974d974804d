"""What the rest of longrein uses of `verify` besides its public names."""

from typing import TYPE_CHECKING

from longrein._core.imports.lazy import on_first_use

if TYPE_CHECKING:
    from longrein.verify._api import check_against, check_folder
    from longrein.verify._confinement import bubblewrap
    from longrein.verify._engine import verify
    from longrein.verify._gates.overview import Overview, overview_of
    from longrein.verify._lab.dependencies import provide
    from longrein.verify._lab.ignored import files_below, is_source, written_files
    from longrein.verify._lab.neighbours import link, neighbours, place_for
    from longrein.verify._model.contract import BaseFindings, Setback, Subject
    from longrein.verify._model.options import CHECK_TIMEOUT, Options
    from longrein.verify._model.verdict import breaks_something, exit_code_of, with_findings, without_a_run
    from longrein.verify._project.project_file import NAME, parse_project_file, read_project_file
    from longrein.verify._shell.shell import ProjectShell
    from longrein.verify._toolchains.registry import each_language, known, needed_programs
    from longrein.verify._views import build_test
    from longrein.verify._views.annotations import as_annotations
    from longrein.verify._views.exports import as_block, as_junit, as_markdown
    from longrein.verify._views.summary import (
        FailureRow,
        Summary,
        describe_counts,
        first_lines,
        graded,
        name_of,
        summarize,
    )
else:
    __getattr__ = on_first_use(__file__)
