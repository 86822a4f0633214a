"""The JSON documents of the store."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

FORMAT = 1

VersionId = str  # a version's folder within data/, such as "artifacts/basket_rules/3"
RunState = Literal["done", "unchanged", "reused", "waiting", "failed", "skipped"]


def now() -> datetime:
    return datetime.now(UTC)


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Summary(Record):
    """A result in plain words."""

    headline: str
    findings: list[str] = []
    notes: list[str] = []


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
    outcomes: list[Outcome] = []


class State(Record):
    """What is published. Replacing this document is the only commit point."""

    format: int = FORMAT
    last_run: int = 0
    current: dict[str, VersionId] = {}
    kept: list[VersionId] = []
    failures: dict[str, str] = {}
