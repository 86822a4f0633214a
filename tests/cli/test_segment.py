import json

from tests.shop import purchases
from tests.steps.test_segments import people


def test_the_command_segments_a_table_or_the_customers_in_sales(shop, cli):
    reply = cli("segment", shop.deliver(people(a=30, d=20)), "--format", "json")
    assert {(row["entity"][0], row["segment"]) for row in json.loads(reply.out)} == {
        ("a", 0),
        ("d", 1),
    }
    reply = cli("segment", shop.deliver(purchases(60)), "--k", 3, "--profiles", "--format", "json")
    assert sum(row["size"] for row in json.loads(reply.out)) == 60
    assert "3 segments of 60 customers" in reply.err


def test_the_command_refuses_a_setting_of_another_method(cli):
    status, _, err = cli("segment", "nowhere.csv", "--eps", 1)
    assert (status, err) == (2, "eps: the method kmeans has no use for it.\n")
