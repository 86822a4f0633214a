"""What tasks show in Prefect's logs and artifacts."""

import logging
import re
from pathlib import Path

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from lodeflow.errors import LodeflowError
from lodeflow.project import Project
from lodeflow.run import Report
from lodeflow.store.records import name_of, number_of
from lodeflow.store.version import Version
from lodeflow.wording import printable


def report(project: Path, version: Version) -> None:
    summary = version.manifest.summary
    lines = [f"Version {version.manifest.version}: {summary.headline}"]
    lines += [*summary.findings, *summary.warnings, *summary.notes]
    show(f"{project.name}-{name_of(version.id)}", lines)


def report_run(project: Project, report: Report) -> None:
    """Every source and step, those that needed no task too."""
    lines = []
    for outcome in report.outcomes:
        detail = f"version {number_of(outcome.version)}" if outcome.version else outcome.message
        lines.append(f"{outcome.step}: {outcome.state}, {detail}")
    show(project.folder.name, lines)


def warn(note: str) -> None:
    get_run_logger().warning("%s", printable(note))


def show(title: str, lines: list[str]) -> None:
    """Log the lines, and keep them as an artifact."""
    text = printable("\n".join(lines))
    get_run_logger().info("%s", text)
    # Indented as code, so that no item's name is read as Markdown or HTML.
    block = "\n".join(f"    {line}" for line in text.splitlines())
    try:
        create_markdown_artifact(block, key=re.sub(r"[^a-z0-9]+", "-", title.lower()))
    except Exception as error:  # the work is done, and must not fail for its summary's sake
        warn(f"The summary was not saved in Prefect: {error}")


def _without_our_tracebacks(record: logging.LogRecord) -> bool:
    """An error that was written for users says all there is to say."""
    if record.exc_info and isinstance(record.exc_info[1], LodeflowError):
        record.exc_info = None
    return True


for _name in ("prefect.flow_runs", "prefect.task_runs"):
    logging.getLogger(_name).addFilter(_without_our_tracebacks)
