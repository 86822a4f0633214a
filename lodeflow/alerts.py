"""Telling the `on_failure:` webhook of a run that failed."""

import html
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from lodeflow.errors import in_words
from lodeflow.project import Project
from lodeflow.run import RunFailedError

TIMEOUT_SECONDS = 10


@contextmanager
def alerting(project: Project, warn: Callable[[str], None]) -> Iterator[None]:
    """Call the webhook if the block raises. `warn` hears of a call that did not get through."""
    try:
        yield
    except Exception as error:
        hook = project.settings.on_failure
        if hook and (trouble := _post(os.path.expandvars(hook.webhook), _message(project, error))):
            warn(f"on_failure: the webhook was not told, since {trouble}.")
        raise


def _message(project: Project, error: Exception) -> dict[str, object]:
    report = error.report if isinstance(error, RunFailedError) else None
    text = f"Lodeflow failed in {project.folder.name}. {in_words(error)}"
    return {
        # Chat services show `text`, and would obey a <!channel> that came from the data.
        "text": html.escape(text, quote=False),
        "project": str(project.folder),
        "run": report and report.record.run,
        "error": in_words(error),
        "failures": [
            {"step": failed.step, "message": failed.message}
            for failed in (report.failures if report else ())
        ],
    }


def _post(address: str, message: dict[str, object]) -> str | None:
    """Returns what went wrong, without the address, which is often a secret."""
    import httpx

    if address.startswith("$"):
        return f"{address} is not set"
    try:
        reply = httpx.post(address, json=message, timeout=TIMEOUT_SECONDS)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return f"the call ended in a {type(error).__name__}"
    return None if reply.is_success else f"it answered {reply.status_code}"
