"""The JSON documents of the store."""

from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, StringConstraints

from lodeflow.store.layout import ARTIFACTS, LOADS

FORMAT = 1

# A version's folder within data/, such as "artifacts/basket_rules/3", and never one outside it.
VersionId = Annotated[str, StringConstraints(pattern=rf"^({LOADS}|{ARTIFACTS})/[\w-]+/\d+$")]
RunState = Literal["done", "declined", "unchanged", "reused", "waiting", "failed", "skipped"]


def now() -> datetime:
    return datetime.now(UTC)


def local_day(stored: datetime, zone: str) -> date:
    """The date in `zone` at a stored time, which is in UTC."""
    return stored.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)).date()


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Summary(Record):
    """A result in plain words."""

    headline: str
    findings: list[str] = []
    notes: list[str] = []
    warnings: list[str] = []  # reasons not to rely on it


class StoredTable(Record):
    """Parquet files, or a query over the version's other tables."""

    columns: dict[str, str]
    files: list[str] = []  # within data/
    query: str | None = None


class Manifest(Record):
    """What a version holds, and what it was made from."""

    format: int = FORMAT
    name: str
    kind: str
    version: int
    created_at: datetime
    code_version: str
    fingerprint: str
    parameters: dict[str, Any]
    inputs: dict[str, VersionId]
    main_table: str
    tables: dict[str, StoredTable]
    checksums: dict[str, str]  # of the files in the version's own folder
    details: dict[str, Any]
    summary: Summary
    as_of: date | None = None  # the past day that it rebuilds; such a version is never current
    defers_to: VersionId | None = None  # the version that it was not good enough to replace
    follows: VersionId | None = None  # the step's previous version when this one was made


class Outcome(Record):
    """What a run did about one source or step."""

    step: str
    state: RunState
    seconds: float = 0.0
    version: VersionId | None = None
    message: str | None = None
    is_bad_input: bool = False


class RunRecord(Record):
    run: int
    started_at: datetime
    seconds: float = 0.0  # by the clock; steps overlap, so theirs add up to more
    outcomes: list[Outcome] = []
    as_of: date | None = None
    prefect_url: str | None = None  # its page in Prefect's UI, if a lasting server recorded it


class State(Record):
    """What is published. Replacing this document is the only commit point."""

    format: int = FORMAT
    last_run: int = 0
    current: dict[str, VersionId] = {}
    # A version that a run makes current again moves to the end, so `rollback` can retrace them.
    kept: list[VersionId] = []
    pins: dict[str, VersionId] = {}
    # What each source's next load adds to, whatever is pinned or has left lodeflow.yaml.
    loaded: dict[str, VersionId] = {}
    # For each source and assertion, the violations that `--skip-checks` let in.
    accepted: dict[str, dict[str, int]] = {}
    failures: dict[str, str] = {}
    waiting: dict[str, str] = {}
    damaged: list[VersionId] = []  # as found by `verify`, for the next run to repair
    retired: dict[VersionId, datetime] = {}  # unpublished at that time, and not yet deleted

    def versions_of(self, name: str) -> list[VersionId]:
        """The kept versions of a source or step."""
        return [id for id in self.kept if name_of(id) == name]

    def with_current(self, versions: dict[str, VersionId]) -> "State":
        """The state in which a run has made these versions current."""
        promoted = [id for name, id in versions.items() if self.current.get(name) != id]
        kept = [id for id in self.kept if id not in promoted] + promoted
        return self.model_copy(update={"current": self.current | versions, "kept": kept})


def is_source(id: VersionId) -> bool:
    return id.startswith(f"{LOADS}/")


def name_of(id: VersionId) -> str:
    return id.split("/")[1]


def number_of(id: VersionId) -> int:
    return int(id.split("/")[2])


def title_of(id: VersionId) -> str:
    return f"{name_of(id)} v{number_of(id)}"
