"""Refusing basket ids that would merge, replace or split baskets."""

from collections.abc import Mapping

from lodeflow.config.sources import TransactionSource
from lodeflow.errors import InputError
from lodeflow.store.database import Database, script

# The shares of baskets that may look wrong. A corrected export rightly changes some baskets, so
# replacements get more room.
REUSED_AMONG_LOADED = 0.02
REUSED_AMONG_REPLACED = 0.5
SPLIT = 0.2
LEAST_WITH_OTHER_CONTENTS = 5
OR_ELSE = "Or set `check_baskets: false` if the ids are right."


class BasketIdError(InputError):
    """The basket columns do not tell baskets apart, but `better` ones would."""

    def __init__(self, cause: str, better: list[str], adds_customer: bool = False) -> None:
        super().__init__(cause, better, adds_customer)
        self.cause, self.better, self.adds_customer = cause, better, adds_customer

    @property
    def advice(self) -> str:
        setting = f"`basket: [{', '.join(self.better)}]`"
        if self.adds_customer:
            return f"Add the store or till to `basket` or, if there are no guests, use {setting}."
        return f"Use {setting}."

    def __str__(self) -> str:
        return f"{self.cause} {self.advice} {OR_ELSE}"


def check_loaded(
    database: Database, source: TransactionSource, lines: str, is_new: str, customer: str
) -> None:
    """Check the baskets for which `is_new` holds, among the scan `lines`."""
    found = database.record(
        script("staging/reused_baskets", lines=lines, is_new=is_new, customer=customer)
    )
    _refuse_reuse(source, found, REUSED_AMONG_LOADED)
    basket, time = source.columns.basket, source.columns.time
    if len(basket) > 1 and len(time) == 1 and time[0] in basket:
        found = database.record(script("staging/split_baskets", lines=lines))
        if found["split"] > max(1, SPLIT * found["baskets"]):
            raise BasketIdError(
                f"Lines have their own times in {time[0]}, which would split {found['split']:,} "
                "baskets.",
                [f"date({name})" if name == time[0] else name for name in basket],
            )


def check_replaced(source: TransactionSource, name: str, found: Mapping[str, int]) -> None:
    """`found` is the sum of `sql/staging/replaced_baskets.sql` for the file `name`."""
    _refuse_reuse(source, found, REUSED_AMONG_REPLACED)
    if found["contents"] >= max(
        LEAST_WITH_OTHER_CONTENTS, REUSED_AMONG_REPLACED * found["baskets"]
    ):
        raise InputError(
            f"{name} would replace {found['contents']:,} earlier baskets by ones with wholly other "
            "items, as if its till numbers had started again. Add a date column to `basket`, or "
            f"use `mode: mirror` to replace all. {OR_ELSE}"
        )


def _refuse_reuse(source: TransactionSource, found: Mapping[str, int], allowed: float) -> None:
    for spread, role in (("days", "time"), ("customers", "customer")):
        if found[spread] > max(1, allowed * found["baskets"]):
            raise BasketIdError(
                f"{found[spread]:,} of {found['baskets']:,} basket ids span different {spread}, as "
                "till numbers do that start again, or that several stores share.",
                [source.roles[role][0], *source.columns.basket],
                adds_customer=role == "customer",
            )
