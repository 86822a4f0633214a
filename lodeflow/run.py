"""One run of a project: it hands out the work that is due, keeps the record, and publishes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from lodeflow import progress
from lodeflow.config.sources import Source
from lodeflow.errors import ConfigError, InputError, LodeflowError, TooLittleDataError
from lodeflow.plan import input_versions, judge
from lodeflow.project import Project, inputs_of
from lodeflow.store.catalog import publish_catalog
from lodeflow.store.records import Outcome, RunRecord, RunState, State, VersionId, now


@dataclass(frozen=True)
class Report:
    """What a run did."""

    outcomes: list[Outcome]
    notes: list[str]

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.state == "failed"]


class RunFailedError(LodeflowError):
    """Some steps failed. The others' results are published."""

    def __init__(self, report: Report) -> None:
        super().__init__(
            "; ".join(f"{failed.step}: {failed.message}" for failed in report.failures)
        )
        self.report = report


class Run:
    """Made by `start_run`, which holds the store's lock for it."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.state = project.store.state()
        self._record = RunRecord(run=self.state.last_run + 1, started_at=now())
        self._settled: dict[str, VersionId] = {}
        self._began = time.monotonic()

    def due(self) -> Iterator[str]:
        """The names that need work, in order. Each must be `finish`ed before the next is taken."""
        for name in self.project.in_order():
            self._began = time.monotonic()
            needs = inputs_of(self.project.nodes[name]).values()
            if missing := [needed for needed in needs if needed not in self._settled]:
                self._note(name, "skipped", message=f"{missing[0]} has no new result")
            elif version := judge(self.project, self.state, name, self._settled).version:
                self._note(name, "reused", version)
            else:
                progress.listener().begin(name)
                yield name

    def inputs(self, name: str) -> dict[str, VersionId]:
        return input_versions(self.project, name, self._settled)

    def finish(self, name: str, result: VersionId | BaseException) -> None:
        if isinstance(result, str):
            outcome = self._note(name, "done", result)
        elif isinstance(result, TooLittleDataError) and name not in self.state.current:
            # A young shop's nightly job is not broken; the step starts once there is enough.
            outcome = self._note(name, "waiting", message=str(result))
        else:
            is_known = isinstance(result, LodeflowError | OSError)
            message = str(result) if is_known else f"{type(result).__name__}: {result}"
            outcome = self._note(name, "failed", message=message)
            is_source = isinstance(self.project.nodes[name], Source)
            outcome.is_bad_input = isinstance(result, ConfigError) or (
                is_source and isinstance(result, InputError)
            )
        progress.listener().end(name, outcome.state)

    def publish(self) -> Report:
        """Make all of the run's results current at once. A step that failed keeps its last."""
        names, before = self.project.nodes, self.state
        failures = {name: why for name, why in before.failures.items() if name not in self._settled}
        failures |= {o.step: str(o.message) for o in self._record.outcomes if o.state == "failed"}
        state = State(
            last_run=self._record.run,
            current={n: id for n, id in (before.current | self._settled).items() if n in names},
            kept=list(dict.fromkeys([*before.kept, *self._settled.values()])),
            failures={name: why for name, why in failures.items() if name in names},
        )
        self.project.store.save(state, self._record)
        return Report(self._record.outcomes, publish_catalog(self.project.store, state))

    def _note(
        self,
        name: str,
        state: RunState,
        version: VersionId | None = None,
        message: str | None = None,
    ) -> Outcome:
        if version:
            self._settled[name] = version
            state = "unchanged" if version == self.state.current.get(name) else state
        seconds = round(time.monotonic() - self._began, 3)
        outcome = Outcome(step=name, state=state, seconds=seconds, version=version, message=message)
        self._record.outcomes.append(outcome)
        return outcome


@contextmanager
def start_run(project: Project) -> Iterator[Run]:
    """Check the project, and wait to be its only run."""
    project.check()
    with project.store.lock():
        project.remember_checksums()
        yield Run(project)
