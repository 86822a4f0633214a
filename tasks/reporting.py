"""What tasks write to Prefect's logs."""

from prefect import get_run_logger

from lodeflow.store.version import Version


def report(version: Version) -> None:
    summary = version.manifest.summary
    lines = [summary.headline, *summary.findings, *summary.notes]
    get_run_logger().info("Version %d: %s", version.manifest.version, "\n".join(lines))


def warn(notes: list[str]) -> None:
    for note in notes:
        get_run_logger().warning("%s", note)
