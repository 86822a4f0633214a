"""What any step's version says of itself."""

from lodeflow.plots.results import StepResult
from lodeflow.report.blocks import Notice, Sentences


def findings(result: StepResult, group: str | None = None) -> Sentences:
    """With a `group`, only the findings that are about it."""
    summary = result.manifest.summary
    mark = "" if group is None else f"[{group}] "
    own = [finding.removeprefix(mark) for finding in summary.findings if finding.startswith(mark)]
    return Sentences("In plain words", own, [*summary.warnings, *summary.notes])


def nothing_found(result: StepResult) -> Notice:
    """The step's own notes say which setting to change."""
    return Notice(
        f'"{result.name}" found no {result.manifest.kind}', "\n".join(result.manifest.summary.notes)
    )
