"""A hierarchy from the lines' own columns."""


def test_a_category_in_another_letter_case_is_the_same_group(shop):
    shop.configure(columns={"basket": "b", "item": "i"}, hierarchy="aisle")
    shop.load("b,i,aisle\n1,tea,Drinks\n2,tea,Drinks\n2,cola,DRINKS\n")
    assert shop.sql("SELECT DISTINCT hierarchy FROM items") == [(["Drinks"],)]
