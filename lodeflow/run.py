"""One run of a project: it hands out the work that is due, keeps the record, and publishes."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from lodeflow import progress, resources
from lodeflow.config.sources import Source
from lodeflow.config.steps import Node
from lodeflow.errors import ConfigError, InputError, LodeflowError, TooLittleDataError, in_words
from lodeflow.operations.checks import enforce_checks, violations_to_accept
from lodeflow.plan import earlier_versions, has_clock, held_version, in_force, input_versions, judge
from lodeflow.project import Project, inputs_of
from lodeflow.store import retention
from lodeflow.store.catalog import publish_catalog
from lodeflow.store.database import QueryError
from lodeflow.store.integrity import Inspector
from lodeflow.store.records import Outcome, RunRecord, RunState, State, VersionId, is_source, now
from lodeflow.work import Order

TEXT_PER_STORED_BYTE = 5


@dataclass(frozen=True)
class Report:
    """What a run did."""

    record: RunRecord
    notes: list[str]

    @property
    def outcomes(self) -> list[Outcome]:
        return self.record.outcomes

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.state == "failed"]


class RunFailedError(LodeflowError):
    """Some steps failed. The others' results are published."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __repr__(self) -> str:
        return f"RunFailedError({str(self)!r})"

    def __str__(self) -> str:
        return "; ".join(f"{failed.step}: {failed.message}" for failed in self.report.failures)


class Run:
    """Made by `start_run`, which holds the store's lock for it."""

    def __init__(self, project: Project) -> None:
        self.project, self._store, self._request = project, project.store, project.request
        self.state = project.store.state()
        self.record = RunRecord(
            run=self.state.last_run + 1, started_at=now(), as_of=self._request.as_of
        )
        self.damaged = Inspector(self._store).suspects(self.state)
        self._names = project.in_order()
        self._due: dict[str, Order] = {}
        self._began: dict[str, float] = {}
        self._outcomes: dict[str, Outcome] = {}
        self._settled: dict[str, VersionId] = {}
        self._beyond_repair: dict[VersionId, str] = {}
        self._notes: list[str] = []

    def repair(self) -> None:
        """Mend or unpublish the `damaged` versions, before anything reads them."""
        from lodeflow.operations.repair import repair

        progress.listener().begin("repair")
        self.state, self._beyond_repair, notes = repair(self.project, self.state, self.damaged)
        self._store.save(self.state)
        progress.listener().end("repair", "done")
        self._notes += notes

    def ready(self) -> list[Order]:
        """The work that can begin now. Whatever needs none is settled on the way."""
        for name in self._names:
            if name not in self._outcomes and name not in self._due:
                self._consider(name)
        return [order for name, order in self._due.items() if name not in self._began]

    def has_room_for(self, order: Order) -> bool:
        """Whether the cores and the memory can take it beside the work that has begun."""
        running = [name for name in self._began if name not in self._outcomes]
        sizes = (self._input_bytes(name) for name in [order.name, *running])
        return not running or len(running) < min(map(resources.steps_at_once, sizes))

    def begin(self, order: Order) -> None:
        self._began[order.name] = time.monotonic()
        progress.listener().begin(order.name)

    def finish(self, name: str, result: VersionId | BaseException) -> None:
        if isinstance(result, str):
            self._settle(name, "done", result)
        else:
            self._fail(name, result)
        progress.listener().end(name, self._outcomes[name].state)

    def publish(self) -> Report:
        """Make all of the run's results current at once. A step that failed keeps its last."""
        self.record.outcomes = [self._outcomes[name] for name in self._names]
        self.record.seconds = round((now() - self.record.started_at).total_seconds(), 3)
        state = self.state
        if not self._request.as_of:
            state = _with_results(state, self.project.nodes, self.record.outcomes, self._settled)
        made = [outcome.version for outcome in self.record.outcomes if outcome.version]
        kept = list(dict.fromkeys([*state.kept, *made]))
        state = state.model_copy(update={"last_run": self.record.run, "kept": kept})
        state, _ = retention.delete_overdue(self._store, state)
        self._store.save(state, self.record)
        try:
            notes = [*self._notes, *publish_catalog(self._store, state)]
        except (OSError, QueryError) as error:
            raise OSError(
                "The results are published, but warehouse.duckdb shows the earlier ones until the "
                f"next run. {in_words(error)}"
            ) from error
        if not self._request.as_of:
            finished = (name for name in self._settled if name not in self.state.pins)
            homes = (self._store.home(name, self.project.nodes[name]) for name in finished)
            notes += retention.delete_unpublished(self._store, state, homes)
        return Report(self.record, notes)

    def _consider(self, name: str) -> None:
        project, state, node = self.project, self.state, self.project.nodes[name]
        is_held = bool(held_version(project, state, name)) or name in project.models_to_keep()
        needs = () if is_held else inputs_of(node).values()
        if any(needed not in self._outcomes for needed in needs):
            return
        if missing := [needed for needed in needs if needed not in self._settled]:
            self._note(name, "skipped", message=f"{missing[0]} has no new result")
            return
        try:
            version = judge(project, state, name, self._settled).version
            if isinstance(node, Source) and not is_held:
                self._check_source(name, node, version)
            if not version and is_held:
                raise TooLittleDataError("It has not been trained yet, which takes a full run.")
        except (LodeflowError, OSError) as error:
            self._fail(name, error)
            return
        if version:
            self._settle(name, "reused", version)
        else:
            inputs = input_versions(project, name, self._settled)
            earlier, pinned = earlier_versions(project, state, name), state.pins.get(name)
            self._due[name] = Order(
                project.folder,
                name,
                node,
                self._request,
                project.settings,
                inputs,
                earlier,
                pinned,
                self._may_wait(name),
            )

    def _check_source(self, name: str, source: Source, unchanged: VersionId | None) -> None:
        self.project.remember_checksums(name)
        harm = self._beyond_repair.get(self.state.loaded.get(name, ""))
        if harm and not self.project.delivery(name, self.state).settings_changed:
            raise LodeflowError(harm)
        if unchanged and source.checks and not (self._request.skip_checks or self._request.as_of):
            ids = earlier_versions(self.project, self.state, name)
            earlier = list(map(self._store.version, ids))
            accepted = self.state.accepted.get(name, {})
            enforce_checks(source, self._store.version(unchanged), earlier, accepted)

    def _input_bytes(self, name: str) -> int:
        if isinstance(self.project.nodes[name], Source):
            with suppress(LodeflowError, OSError):  # its own task will say what is wrong
                arrivals = self.project.delivery(name, self.state).arrivals
                return sum(file.path.stat().st_size for file in arrivals) // TEXT_PER_STORED_BYTE
        return sum(self._store.version(id).size for id in self._due[name].inputs.values())

    def _settle(self, name: str, state: RunState, version: VersionId) -> None:
        self._settled[name] = in_force(self._store, self.state, version)
        if state == "done" and self._settled[name] != version:
            state = "declined"
        else:
            version = self._settled[name]
            state = "unchanged" if version == self.state.current.get(name) else state
        self._note(name, state, version)
        stored = self._store.version(version)
        if isinstance(source := self.project.nodes[name], Source):
            if self._request.as_of and not has_clock(stored):
                self._notes.append(f"{name} has no dates, so it was used as it is today.")
            if self._request.as_of and name in self.state.pins:
                self._notes.append(f"{name} is pinned, so only its pinned rows were used.")
            if self._request.skip_checks and not self._request.as_of:
                with suppress(ConfigError):  # the checks are skipped, the faulty ones too
                    self.state.accepted[name] = violations_to_accept(source, stored)

    def _may_wait(self, name: str) -> bool:
        """A young shop's nightly job is not broken; the step starts once there is enough."""
        return bool(self._request.as_of) or name not in self.state.current

    def _fail(self, name: str, error: BaseException) -> None:
        if isinstance(error, TooLittleDataError) and self._may_wait(name):
            self._note(name, "waiting", message=str(error))
            return
        is_bad_file = isinstance(error, InputError) and isinstance(self.project.nodes[name], Source)
        outcome = self._note(name, "failed", message=in_words(error))
        outcome.is_bad_input = is_bad_file or isinstance(error, ConfigError)

    def _note(
        self,
        name: str,
        state: RunState,
        version: VersionId | None = None,
        message: str | None = None,
    ) -> Outcome:
        seconds = round(time.monotonic() - self._began[name], 3) if name in self._began else 0
        outcome = Outcome(step=name, state=state, seconds=seconds, version=version, message=message)
        self._outcomes[name] = outcome
        return outcome


def _with_results(
    before: State, nodes: Mapping[str, Node], outcomes: list[Outcome], settled: dict[str, VersionId]
) -> State:
    state = before.with_current(settled)

    def troubles(earlier: dict[str, str], kind: RunState) -> dict[str, str]:
        lasting = {name: why for name, why in earlier.items() if name not in settled}
        found = lasting | {o.step: str(o.message) for o in outcomes if o.state == kind}
        return {name: why for name, why in found.items() if name in nodes}

    loaded = {name: id for name, id in settled.items() if is_source(id) and name not in state.pins}
    # A pin outlasts its step's absence from lodeflow.yaml, and so its version stays current.
    staying = nodes.keys() | state.pins.keys()
    return state.model_copy(
        update={
            "current": {name: id for name, id in state.current.items() if name in staying},
            "loaded": state.loaded | loaded,
            "failures": troubles(state.failures, "failed"),
            "waiting": troubles(state.waiting, "waiting"),
        }
    )


@contextmanager
def start_run(project: Project) -> Iterator[Run]:
    """Check the project, and wait to be its only run."""
    with resources.limited(project.settings, project.store.scratch):
        project.check()
        with project.store.lock():
            yield Run(project)
