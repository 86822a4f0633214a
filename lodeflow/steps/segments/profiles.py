"""What sets each segment apart, and a name made from that."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from lodeflow.arrays import Floats, Ints
from lodeflow.cluster import NOISE
from lodeflow.config.features import FEATURES, Wording
from lodeflow.learning.columns import as_floats, as_words
from lodeflow.learning.preparation import Category, Number, Preparation
from lodeflow.wording import percent

NOTABLE, EXTREME = 0.4, 1.2  # standard deviations from the mean of all rows
TRAITS_IN_A_NAME, TRAITS_DESCRIBED = 3, 4
NAMING_SHARE = 0.25  # of a segment's pictures, from which their class is in its name


class Trait(NamedTuple):
    feature: str
    level: str | None  # of a category
    typical: float  # the median, or the level's share
    overall: float
    difference: float  # in standard deviations of the prepared column
    word: str
    phrase: str


class Profile(NamedTuple):
    name: str
    description: str
    traits: list[Trait]


def describe(
    table: pl.DataFrame, preparation: Preparation, labels: Ints, shares: dict[str, str]
) -> dict[int, Profile]:
    """A profile for each label. `shares` has the category of each column of shares."""
    order = np.argsort(labels.astype(np.int16), kind="stable")
    kinds, starts = np.unique(labels[order], return_index=True)
    members = dict(zip(kinds.tolist(), np.split(order, starts[1:]), strict=True))
    traits: dict[int, list[Trait]] = {label: [] for label in members}
    for feature in preparation.features:
        column = table[feature.name]
        if isinstance(feature, Number):
            found = _of_number(feature, column, members, shares.get(feature.name))
        else:
            found = _of_category(feature, column, members)
        for label, trait in found:
            traits[label].append(trait)
    names = _names({label: own for label, own in traits.items() if label != NOISE})
    return {
        label: Profile(
            names.get(label, "outliers"),
            ", ".join(trait.phrase for trait in _strongest(own, TRAITS_DESCRIBED, 0)),
            own,
        )
        for label, own in traits.items()
    }


def by_class(profiles: dict[int, Profile], classes: pl.Series, labels: Ints) -> dict[int, Profile]:
    """One number of an embedding means nothing, so its segments go by their pictures' classes."""
    pictures = pl.DataFrame({"label": labels, "class": classes.cast(pl.String)})
    names, descriptions = {}, {}
    for label in profiles:
        own = pictures.filter(label=label)["class"]
        counts = own.drop_nulls().value_counts().sort("count", "class", descending=[True, False])
        shares = {name: count / len(own) for name, count in counts.head(TRAITS_IN_A_NAME).rows()}
        common = [name for name, share in shares.items() if share >= NAMING_SHARE]
        names[label] = "outliers" if label == NOISE else " and ".join(common) or "look-alikes"
        phrases = [f"{name} ({percent(share)})" for name, share in shares.items()]
        descriptions[label] = ", ".join(phrases) or "pictures with no class"
    names = _numbered(names)
    return {k: Profile(names[k], descriptions[k], own.traits) for k, own in profiles.items()}


def _of_number(
    feature: Number, column: pl.Series, members: dict[int, Ints], category: str | None
) -> Iterator[tuple[int, Trait]]:
    name = feature.name
    plain = name.replace("_", " ")
    wording = FEATURES.get(name, Wording("", f"low {plain}", f"high {plain}"))
    if category:
        wording = Wording("", f"little {category}", f"much {category}")
    elif is_day := column.dtype in (pl.Date, pl.Datetime):
        wording = Wording("", f"early {plain}", f"late {plain}")
    values, scores = np.nan_to_num(as_floats(column), nan=feature.median), feature.encode(column)
    for label, rows in members.items():
        typical, difference = np.median(values[rows]), scores[rows, 0].mean()
        if category:
            phrase = f"{percent(typical)} on {category}"
        elif is_day:
            phrase = f"{plain} {datetime(1970, 1, 1) + timedelta(days=typical):%Y-%m-%d}"
        elif wording.value:
            phrase = wording.value.format(n=f"{typical:,.0f}", s="s" * (round(typical) != 1))
        else:
            phrase = f"{plain} {typical:,.0f}" if abs(typical) >= 100 else f"{plain} {typical:.3g}"
        word = wording.high if difference > 0 else wording.low
        yield label, Trait(name, None, typical, feature.median, difference, word, phrase)


def _of_category(
    feature: Category, column: pl.Series, members: dict[int, Ints]
) -> Iterator[tuple[int, Trait]]:
    """For each segment, the level that it has most in excess."""
    places, distinct = feature.places(column), column.unique()

    def shares(places: Ints) -> Floats:
        return np.bincount(places, minlength=feature.width)[: feature.width] / len(places)

    overall = shares(places)
    spellings = pl.DataFrame({"level": as_words(distinct), "text": distinct.cast(pl.String)})
    written = dict(spellings.group_by("level").agg(pl.col("text").str.strip_chars().min()).rows())
    for label, rows in members.items():
        own = shares(places[rows])
        best = int(np.argmax(own - overall))
        level = written[feature.levels[best]] or "blank"
        # On the scale of a flag, whose deviation is taken to be a half.
        difference = 2 * (own[best] - overall[best])
        word = f"{feature.name.replace('_', ' ')} {level}"
        phrase = f"{word} ({percent(own[best])})"
        yield label, Trait(feature.name, level, own[best], overall[best], difference, word, phrase)


def _strongest(traits: list[Trait], most: int, least: float) -> list[Trait]:
    """In the order of the columns."""
    ranked = sorted(traits, key=lambda trait: -round(abs(trait.difference), 9))[:most]
    return [trait for trait in traits if trait in ranked and abs(trait.difference) >= least]


def _names(traits: dict[int, list[Trait]]) -> dict[int, str]:
    """Segments that would share a name get a fuller one, and in the end a number."""

    def name(own: list[Trait], most: int, least: float, extreme: float) -> str:
        words = [
            ("very " if abs(trait.difference) >= extreme and not trait.level else "") + trait.word
            for trait in _strongest(own, most, least)
        ]
        return ", ".join(words) or "typical"

    plain = (TRAITS_IN_A_NAME, NOTABLE, np.inf)
    styles = [(TRAITS_IN_A_NAME, NOTABLE, EXTREME), (TRAITS_IN_A_NAME + 1, 0.2, EXTREME)]
    names = {label: name(own, *plain) for label, own in traits.items()}
    for style in styles:
        uses = Counter(names.values())
        names |= {k: name(own, *style) for k, own in traits.items() if uses[names[k]] > 1}
    return _numbered(names)


def _numbered(names: dict[int, str]) -> dict[int, str]:
    seen: Counter[str] = Counter()
    for label, text in names.items():
        seen[text] += 1
        names[label] = text if seen[text] == 1 else f"{text} ({seen[text]})"
    return names
