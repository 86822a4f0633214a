"""The task that loads a source, or runs a step of any kind."""

import errno
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from prefect import State, Task, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed

from lodeflow import progress
from lodeflow.errors import PassingError, TooLittleDataError
from lodeflow.store.records import VersionId
from lodeflow.tasks.reporting import report
from lodeflow.wording import printable
from lodeflow.work import Order, perform

# What a busy file, or a network drive that is away, gives.
PASSING_CODES = {errno.EAGAIN, errno.EBUSY, errno.ESTALE, errno.ETIMEDOUT, errno.EHOSTDOWN}


def is_passing(_task: object, _run: object, state: State[Any]) -> bool:
    error = state.data
    found = isinstance(error, PassingError) or getattr(error, "errno", None) in PASSING_CODES
    if found:
        progress.report("waiting to try again")
    return found


@task(cache_policy=NO_CACHE, persist_result=False, retry_condition_fn=is_passing)
def work(order: Order) -> Any:
    """Do what is ordered, and commit the result as a new version. Its id is the result."""
    try:
        version = perform(order)
    except TooLittleDataError as error:
        if order.may_wait:
            return Completed(name="Waiting", message=printable(str(error)), data=error)
        raise
    report(order.folder, version)
    return version.id


def task_for(order: Order, retry_after: Sequence[timedelta]) -> Task[[Order], VersionId]:
    """The task, named after the source or step."""
    return work.with_options(
        name=order.node.kind,
        task_run_name=order.name,
        retries=len(retry_after),
        retry_delay_seconds=[wait.total_seconds() for wait in retry_after],
    )
