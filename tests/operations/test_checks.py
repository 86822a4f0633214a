from datetime import UTC, date, datetime, time, timedelta

import pytest

from lodeflow.errors import ConfigError, LodeflowError
from lodeflow.operations.rhythm import Rhythm
from lodeflow.store import records, store
from tests.shop import HEADER

MONDAY = date(2026, 3, 2)


def sales(first, days, rows=20):
    """The shop is closed on Sundays, and quiet on Saturdays."""
    lines = [
        f"{day:%y%m%d}{n:03},tea,c{n},{day} 10:00,1,2\n"
        for day in (first + timedelta(offset) for offset in range(days))
        for n in range({5: rows // 5, 6: 0}.get(day.weekday(), rows))
    ]
    return HEADER + "".join(lines)


@pytest.fixture
def night_of(monkeypatch):
    def set_clock(day):
        for module in (records, store):
            monkeypatch.setattr(module, "now", lambda: datetime.combine(day, time(2), UTC))

    return set_clock


@pytest.fixture
def established(shop, night_of):
    """Five weeks of sales, up to the Saturday before MONDAY."""
    shop.configure(checks={"freshness": "auto", "row_count": "auto"})
    night_of(MONDAY)
    return shop.load(sales(MONDAY - timedelta(35), 35), "history.csv")


def test_a_closed_day_and_one_missed_day_are_not_stale_and_two_are(established, night_of, cli):
    night_of(MONDAY + timedelta(1))
    established.update()
    night_of(MONDAY + timedelta(2))
    status, _, err = cli("run", "--project", established.folder)
    assert status == 1
    assert "the latest row is from 2026-02-28. Since then 2 open days brought nothing" in err
    assert "stale" in cli("status", "--project", established.folder).out
    established.configure(checks={"freshness": "auto", "closed": [str(MONDAY)]})
    assert {outcome.state for outcome in established.update().outcomes} == {"unchanged"}


def test_a_thin_day_replaces_nothing_until_it_is_mended_or_accepted(established, night_of):
    night_of(MONDAY + timedelta(1))
    with pytest.raises(LodeflowError, match=r"2026-03-02 has 4 rows\. A Monday usually has 20"):
        established.load(sales(MONDAY, 1, rows=4), "monday.csv")
    assert established.sql("SELECT max(version) FROM versions") == [(1,)]
    established.update(skip_checks=True)

    night_of(MONDAY + timedelta(7))
    established.load(sales(MONDAY + timedelta(1), 6), "rest.csv")  # its Saturday has 4 rows too
    assert established.sql("SELECT max(version) FROM versions") == [(3,)]


def test_a_day_is_judged_once_it_is_over(established, night_of):
    established.load(sales(MONDAY, 1, rows=1), "so far.csv")
    assert established.sql("SELECT max(occurred_at)::DATE FROM transactions") == [(MONDAY,)]
    night_of(MONDAY + timedelta(1))
    with pytest.raises(LodeflowError, match="2026-03-02 has 1 row"):
        established.load(sales(MONDAY + timedelta(1), 1), "next.csv")


def test_a_table_may_not_shrink_to_half(shop):
    shop.configure(kind="table", columns=None, checks={"row_count": True, "freshness": "2d"})
    shop.load("id,age\n" + "".join(f"{n},30\n" for n in range(10)))
    with pytest.raises(LodeflowError, match="there are 4 rows, and there were 10"):
        shop.load("id,age\n" + "".join(f"{n},30\n" for n in range(4)))


def test_assertions_take_conditions_and_queries(shop):
    holding = [
        "price > 0",
        "count(DISTINCT customer) >= 2",
        "(SELECT max(price) FROM sales) < 10",
        "SELECT count(*) = 2 FROM transactions;",
        "FROM sales WHERE price < 0",
    ]
    shop.configure(checks={"sql": holding})
    shop.load(HEADER + "1,tea,a,2026-01-01,1,2\n2,jam,b,2026-01-01,1,3\n")
    broken = {"cheap": "price < 3", "no jam": "SELECT basket, item FROM sales WHERE item = 'jam'"}
    shop.configure(checks={"sql": broken})
    with pytest.raises(LodeflowError) as caught:
        shop.update()
    assert 'Check "cheap": it is false for 1 of 2 rows.' in str(caught.value)
    assert "Check \"no jam\": it found 1 row, such as {'basket': 2, 'item': jam}" in str(
        caught.value
    )
    shop.configure(checks={"sql": {"typo": "prize > 0"}})
    with pytest.raises(LodeflowError, match=r"checks\.sql\.typo: .*prize"):
        shop.update()
    shop.configure(checks={"freshness": "soon"})
    with pytest.raises(ConfigError, match=r"sources\.sales\.checks\.freshness"):
        shop.update()


def test_the_rhythm_knows_last_years_holiday_and_weekly_deliveries():
    days = (date(2025, 1, 1) + timedelta(offset) for offset in range(720))
    rhythm = Rhythm(
        {day: 9 for day in days if day.weekday() < 6 and (day.month, day.day) != (12, 25)}
    )
    assert [rhythm.is_open(date(2026, 12, day)) for day in (24, 25, 26, 27)] == [
        True,
        False,
        True,
        False,
    ]
    assert rhythm.usual_wait([date(2026, 11, day) for day in (7, 14, 21, 28)]) == 6


def test_a_real_shops_days_seldom_seem_thin(online_retail):
    rows = {
        date.fromisoformat(path.stem): len(path.read_bytes().splitlines()) - 1
        for path in online_retail.iterdir()
    }
    rhythm = Rhythm(rows)
    thin = [day for day in rows if (usual := rhythm.usual_rows(day)) and rows[day] < usual[1] / 2]
    assert len(thin) <= 6
    assert not rhythm.is_open(date(2011, 12, 10))  # it never trades on a Saturday


def test_missing_days_fail_a_load_that_skips_them(established, night_of):
    night_of(MONDAY + timedelta(3))
    with pytest.raises(LodeflowError, match="2 open days between 2026-02-28 and 2026-03-04"):
        established.load(sales(MONDAY + timedelta(2), 1), "wednesday.csv")
    established.load(sales(MONDAY, 2), "late.csv")


def test_accepted_rows_stop_no_later_load_but_further_ones_do(shop):
    shop.configure(checks={"sql": "price > 0"})
    shop.deliver(HEADER + "1,tea,a,2026-01-01,1,0\n2,jam,a,2026-01-01,1,1\n", "1.csv")
    shop.update(skip_checks=True)
    shop.load(HEADER + "3,tea,a,2026-01-02,1,1\n", "2.csv")
    with pytest.raises(LodeflowError, match="false for 2 of 4 rows"):
        shop.load(HEADER + "4,tea,a,2026-01-03,1,0\n", "3.csv")


def test_a_refused_file_that_is_overwritten_is_saved_and_named(shop, cli):
    shop.configure(checks={"sql": "price > 0"})
    shop.load(HEADER + "1,tea,a,2026-01-01,1,1\n")
    with pytest.raises(LodeflowError):
        shop.load(refused := HEADER + "2,tea,a,2026-01-02,1,0\n")
    shop.deliver(HEADER + "3,tea,a,2026-01-03,1,1\n")
    (note,) = shop.update().notes
    assert (shop.folder / note.split("move ")[1].split()[0]).read_text() == refused
    assert cli("verify", "--project", shop.folder).status == 0
