import json

import pytest

from tests.shop import purchases


def rows(reply):
    assert reply.status == 0, reply.err
    return json.loads(reply.out)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("tea,milk\nmilk\nmilk,tea\njam\n", []),
        ("tea,milk\nmilk\nmilk,tea\njam\n", ["--kind", "baskets"]),
        ("tea,milk,jam\n1,1,0\n0,1,0\n1,1,0\n0,0,1\n", []),
        ("Made,today\nOrder ID,Product\n1,tea\n1,milk\n2,milk\n3,tea\n3,milk\n4,jam\n", []),
        ("a,b\n1,tea\n1,milk\n2,milk\n3,tea\n3,milk\n4,jam\n", ["--basket", "a", "--item", "b"]),
        (
            "Ticket,Date,Item\n1,2026-01-01,tea\n1,2026-01-01,milk\n2,2026-01-01,milk\n"
            "1,2026-01-02,tea\n1,2026-01-02,milk\n2,2026-01-02,jam\n",
            [],
        ),
        (
            "Ticket,Time,Item\n1,2026-01-01 9:00,tea\n1,2026-01-01 9:01,milk\n"
            "2,2026-01-01 9:09,milk\n1,2026-01-02 9:00,tea\n"
            "1,2026-01-02 9:02,milk\n2,2026-01-02 9:09,jam\n",
            [],
        ),
        ("Store,Ticket,Item\nA,1,tea\nA,1,milk\nA,2,milk\nB,1,tea\nB,1,milk\nB,2,jam\n", []),
        ("Order,SKU,Item\n1,,tea\n1,7,milk\n2,7,milk\n3,,tea\n3,7,milk\n4,,jam\n", []),
    ],
    ids=[
        "ragged",
        "stated",
        "one-hot",
        "guessed",
        "named",
        "till numbers",
        "scans",
        "stores",
        "blanks",
    ],
)
def test_rules_from_any_kind_of_file(shop, cli, content, options):
    reply = cli(
        "rules",
        shop.deliver(content),
        *options,
        "--min-count",
        2,
        "--min-confidence",
        0.9,
        "--format",
        "json",
    )
    assert [(r["antecedent"], r["consequent"], r["support"]) for r in rows(reply)] == [
        (["tea"], ["milk"], 0.5)
    ]


def test_named_columns_still_leave_returns_out(shop, cli):
    path = shop.deliver("a,b,Quantity\n1,tea,1\n2,tea,-1\n")
    reply = cli(
        "rules",
        path,
        "--basket",
        "a",
        "--item",
        "b",
        "--min-count",
        1,
        "--itemsets",
        "--format",
        "json",
    )
    assert [row["support_count"] for row in rows(reply)] == [1]


def test_sequences_from_events(shop, cli):
    path = shop.deliver("user,timestamp,page\nu,2026-01-01 10:00,home\nu,2026-01-01 10:20,cart\n")
    for gap, found in (("20m", 3), ("19m", 2)):
        assert (
            len(
                rows(cli("sequences", path, "--min-count", 1, "--max-gap", gap, "--format", "json"))
            )
            == found
        )


def test_without_a_threshold_one_is_chosen_and_told(shop, cli):
    reply = cli("rules", shop.deliver(purchases(50)), "--format", "json")
    assert (["tea"], ["milk"]) in [(row["antecedent"], row["consequent"]) for row in rows(reply)]
    assert "No threshold was given" in reply.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Name its columns with --basket and --item"),
        (["--basket", "foo", "--item", "bax"], 'Did you mean "bar"?'),
        (["--min-support", "5"], "min_support: should be less than or equal to 1"),
        (["--kind", "basket"], 'Did you mean "baskets"?'),
    ],
)
def test_mistakes_exit_2(shop, cli, options, message):
    status, out, err = cli("rules", shop.deliver("foo,bar\n7,tea\n"), *options)
    assert (status, out) == (2, "")
    assert message in err


@pytest.mark.parametrize(
    ("file", "support", "confidence", "found"),
    [
        ("baskets/groceries.csv", 0.001, 0.5, "5,668 rules from 13,492 itemsets in 9,835 baskets"),
        ("retail/BreadBasket_DMS.csv", 0.005, 0.3, "39 rules from 125 itemsets in 9,531 baskets"),
        (
            "retail/Groceries_dataset.csv",
            0.001,
            0.1,
            "131 rules from 750 itemsets in 14,963 baskets",
        ),
    ],
)
def test_public_files_give_the_known_counts(cli, public_data, file, support, confidence, found):
    reply = cli(
        "rules",
        public_data / file,
        "--min-support",
        support,
        "--min-confidence",
        confidence,
        "--format",
        "json",
    )
    assert found in reply.err
    assert f"{len(rows(reply)):,}" == found.split()[0]


@pytest.mark.parametrize(
    ("command", "content", "levels"),
    [
        ("rules", "a,b\na,b\na,c\na,c\nb\nb\nb\nc\nc\nc\nd\n", ["1 4 0 3", "2 3 0 2", "3 1 1 0"]),
        (
            "sequences",
            "1 -1 2 -1 3 -1 -2\n1 -1 2 -1 -2\n2 -1 3 -1 -2\n",
            ["1 3 0 3", "2 12 0 2", "3 1 1 0"],
        ),
    ],
)
def test_explain_shows_each_levels_candidates(shop, cli, command, content, levels):
    kind = ["--kind", "baskets"] * (command == "rules")
    err = cli(command, shop.deliver(content), *kind, "--min-count", 2, "--explain").err
    assert [
        " ".join(line.split()) for line in err.split("frequent")[-1].splitlines()[2:5]
    ] == levels


@pytest.mark.parametrize("command", ["rules", "sequences", "segment"])
def test_the_input_is_never_overwritten(shop, cli, command):
    path = shop.deliver("a,b\nb\n")
    status, _, err = cli(command, path, "-o", path)
    assert status == 2
    assert "is the input" in err
    assert path.read_text() == "a,b\nb\n"


def test_sequences_gives_its_rules_its_best_and_a_level(shop, cli):
    # All buy a printer and then ink. On the days around that they buy bread, as chance would.
    days = [("bread", "food"), ("printer", "office"), ("ink", "office"), ("bread", "food")]
    lines = [
        f"{who}-{day},{who},2026-01-0{day + 1},{item},{category}\n"
        for who in range(200)
        for day, (item, category) in enumerate(days)
    ]
    path = shop.deliver("Order,Customer,Date,Item,Category\n" + "".join(lines))

    def mined(*options):
        settings = ["--min-support", 1, "--max-length", 2, "--format", "json"]
        return rows(cli("sequences", path, *settings, *options))

    rules = {(r["antecedent"][0][0], *r["consequent"], r["wait_median"]) for r in mined("--rules")}
    assert len(rules) == 6
    assert {("printer", "ink", 1), ("bread", "ink", 2), ("bread", "bread", 3)} < rules
    best = mined("--best")[0]
    assert (best["pattern"], best["rank"]) == ([["printer"], ["ink"]], 1)
    assert mined("--rules", "--best")[0]["consequent"] == ["ink"]
    by_category = mined("--hierarchy", "Category", "--level", "Category")
    assert {row["pattern"][0][0] for row in by_category} == {"food", "office"}


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ("1,03/04/2026,tea\n", [], "Add --date-order day_first or --date-order month_first."),
        (
            "1,2026-01-01,a\n1,2026-01-02,a\n2,2026-01-01,a\n2,2026-01-02,a\n",
            ["--basket", "Order No"],
            "Use --basket Date --basket 'Order No'.\n",
        ),
        ("1,2026-01-01,a\n2,2026-01-01,\n", ["--max-rejected", 0.5], "line 3: Item: it is blank"),
    ],
)
def test_messages_name_options_and_no_view(shop, cli, lines, options, message):
    path = shop.deliver("Order No,Date,Item\n" + lines)
    err = cli("rules", path, "--min-count", 1, *options).err
    assert message in err
    assert "the view" not in err
