"""A source as it was at the end of a past day."""

from dataclasses import replace
from datetime import date, timedelta

from lodeflow.config.sources import Source
from lodeflow.errors import InputError
from lodeflow.plan import has_clock, past_fingerprint
from lodeflow.store.database import Database, literal, local_time
from lodeflow.store.records import Summary
from lodeflow.store.result import Query, Result
from lodeflow.store.store import Store
from lodeflow.store.version import Version
from lodeflow.wording import counted


def cut_off(whole: Version, source: Source, day: date) -> Version:
    """Commit a version that shares the source's files, and shows only the rows up to `day`."""
    store, manifest = Store(whole.root), whole.manifest
    if not has_clock(whole):
        return whole
    identity = past_fingerprint(whole, day)
    if found := store.find(manifest.name, source, identity):
        return found
    in_time = f"{local_time('occurred_at', source.timezone)} < {literal(day + timedelta(days=1))}"
    with Database() as database:
        ((rows,),) = database.rows(f"SELECT count(*) FROM ({whole.sql()}) WHERE {in_time}")
    if not rows:
        raise InputError(f"There are no rows up to {day}.")
    main = manifest.tables[manifest.main_table].query
    result = _copy_of(whole)
    result.tables[manifest.main_table] = Query(f"FROM (\n{main}\n) WHERE {in_time}")
    summary = Summary(headline=f"{counted(rows, 'row')} up to the end of {day}")
    result = replace(result, summary=summary)
    return store.commit(manifest.name, source, identity, {}, result, as_of=day)


def _copy_of(version: Version) -> Result:
    """It needs nothing in the version's own folder, which may never be published."""
    result = Result({}, version.manifest.summary, version.manifest.details)
    for name, table in version.manifest.tables.items():
        if table.query:
            result.tables[name] = Query(table.query)
        elif table.files[0].startswith(f"{version.id}/"):
            result.tables[name] = version.frame(name)
        else:
            result.tables[name] = [version.root / file for file in table.files]
    return result
