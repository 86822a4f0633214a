"""Results in words."""

import shlex
import shutil
import sys

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from lodeflow.cli.console import out, plain, tell
from lodeflow.config.models import MODEL_KINDS
from lodeflow.project import Project
from lodeflow.run import Report
from lodeflow.store.records import Summary
from lodeflow.store.version import Version

STYLES = {"failed": "red", "waiting": "yellow"}
# Rank puts what beats chance first. On a small shop best_rules itself may be empty.
FIRST_QUERIES = {
    "rules": "select antecedent_text, consequent_text, confidence, rank from rules order by rank",
    "sequences": (
        "select pattern_text, wait_median, rank from sequences where size > 1 order by rank"
    ),
    "score": "select step, entity, score from predictions order by score desc",
}
ASIDES = {"declined": " (not promoted)"}


def print_summary(console: Console, title: Text, summary: Summary) -> None:
    console.print(title + plain(f"  {summary.headline}"), soft_wrap=not console.is_terminal)
    for finding in summary.findings:
        _print_indented(console, plain(finding))
    for warning in summary.warnings:
        _print_indented(console, plain(warning, "yellow"))
    for note in summary.notes:
        _print_indented(console, plain(note, "dim"))


def print_report(project: Project, report: Report, command_suffix: str, *, in_full: bool) -> None:
    """Say what a run found. Unless `in_full`, what did not change takes one line in all."""
    unchanged = [outcome.step for outcome in report.outcomes if outcome.state == "unchanged"]
    for outcome in report.outcomes:
        if outcome.state == "skipped" or (outcome.state == "unchanged" and not in_full):
            continue
        if outcome.version:
            version = project.store.version(outcome.version)
            manifest, summary = version.manifest, version.manifest.summary
            if outcome.state == "reused" and manifest.kind in MODEL_KINDS and not manifest.as_of:
                summary = _as_restored(version)
            title = plain(outcome.step, "bold") + Text(f" v{manifest.version}", "not bold dim")
            title += Text(ASIDES.get(outcome.state, ""), "not bold yellow")
            out.print()
            print_summary(out, title, summary)
        else:
            tell(f"\n{outcome.step} {outcome.state}: {outcome.message}", STYLES[outcome.state])
    if skipped := [outcome.step for outcome in report.outcomes if outcome.state == "skipped"]:
        tell(f"\nSkipped, since an input has no new result: {', '.join(skipped)}.", "yellow")
    if any(failure.step in project.store.state().current for failure in report.failures):
        tell("What failed keeps its last good result.", "yellow")
    if len(unchanged) == len(report.outcomes):
        out.print("\n" * in_full + "Nothing has changed, so there is no new version.")
    elif unchanged and not in_full:
        out.print(f"\nUnchanged: {', '.join(unchanged)}.")
    for note in report.notes:
        tell(note, "yellow")
    if day := report.record.as_of:
        stored = f"These versions, as of {day}, are in the history. "
        made = any(outcome.version for outcome in report.outcomes)
        out.print(f"\n{stored * made}What is current is as it was.")
    elif not report.failures and (in_full or len(unchanged) < len(report.outcomes)):
        _print_next_steps(project, report, command_suffix)


def _as_restored(model: Version) -> Summary:
    """The reason for which a model was once promoted is not why it is current now."""
    summary, outdated = model.manifest.summary, model.frame("model_promotions")["reason"]
    reason = (
        "It is current again without a contest, since the input and settings are those of an "
        f"earlier run. `lodeflow rollback {model.manifest.name}` undoes that."
    )
    findings = [finding for finding in summary.findings if finding not in outdated]
    return summary.model_copy(update={"findings": [reason, *findings]})


def _print_next_steps(project: Project, report: Report, suffix: str) -> None:
    kinds = {project.nodes[outcome.step].kind for outcome in report.outcomes if outcome.version}
    commands = [("dashboard", ""), ("sql", "lists the views")]
    commands += [
        (f'sql "{query} limit 10"', "") for kind, query in FIRST_QUERIES.items() if kind in kinds
    ]
    commands += [("run", "after new data, or an edit to lodeflow.yaml")]
    out.print("\nNext", style="bold")
    for command, remark in commands:
        line = f"  {_program()} {command}{suffix}" + f"   # {remark}" * bool(remark)
        out.print(plain(line), soft_wrap=True)


def _program() -> str:
    """The command as the user can type it, also where its environment is not activated."""
    return "lodeflow" if shutil.which("lodeflow") else shlex.quote(sys.argv[0])


def _print_indented(console: Console, text: Text) -> None:
    if console.is_terminal:
        console.print(Padding(text, (0, 0, 0, 2), expand=False))
    else:
        console.print(Text("  ") + text, soft_wrap=True)
