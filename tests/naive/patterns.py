"""The miners' twins, written straight from the definitions."""

from collections import Counter, defaultdict
from fractions import Fraction
from itertools import combinations
from math import comb


def subsets(items, most=None):
    for size in range(1, min(len(items), most or len(items)) + 1):
        yield from combinations(sorted(items), size)


def itemsets(baskets, min_count, max_length=None):
    counts = Counter(subset for basket in baskets for subset in subsets(set(basket), max_length))
    return {itemset: count for itemset, count in counts.items() if count >= min_count}


def rules(baskets, min_count, min_confidence, max_consequent=1, max_length=None):
    """(antecedent, consequent) -> (count, confidence, lift), as fractions."""
    counts = itemsets(baskets, min_count, max_length)
    population = sum(1 for basket in baskets if basket)
    found = {}
    for itemset, count in counts.items():
        for consequent in subsets(itemset, max_consequent):
            antecedent = tuple(item for item in itemset if item not in consequent)
            if antecedent and (confidence := Fraction(count, counts[antecedent])) >= min_confidence:
                lift = confidence * population / counts[consequent]
                found[antecedent, consequent] = (count, confidence, lift)
    return found


def contains(events, pattern, min_gap=0, max_gap=None, window=0, previous=None):
    """Whether one entity's (time, item) events contain the pattern."""
    if not pattern:
        return True
    times = sorted({time for time, _ in events})
    return any(
        set(pattern[0]) <= {item for time, item in events if start <= time <= end}
        and (previous is None or start - previous[1] > min_gap)
        and (previous is None or max_gap is None or end - previous[0] <= max_gap)
        and contains(events, pattern[1:], min_gap, max_gap, window, (start, end))
        for start in times
        for end in times
        if 0 <= end - start <= window
    )


def sequences(events, min_count, max_length=None, **gaps):
    """Pattern -> count, from (entity, time, item) events."""
    histories = defaultdict(list)
    for entity, time, item in events:
        histories[entity].append((time, item))
    items = sorted({item for _, _, item in events})
    found = {}

    def grow(prefix):
        if sum(map(len, prefix)) == max_length:
            return
        longer = [(*prefix, (item,)) for item in items]
        if prefix:
            longer += [(*prefix[:-1], (*prefix[-1], i)) for i in items if i > prefix[-1][-1]]
        for pattern in longer:
            count = sum(contains(history, pattern, **gaps) for history in histories.values())
            if count >= min_count:
                found[pattern] = count
                grow(pattern)

    grow(())
    return found


def closed(counts, supersets):
    """The patterns that no pattern with one more item equals in count."""
    return {
        p: n for p, n in counts.items() if all(counts.get(s) != n for s in supersets(p, counts))
    }


def maximal(counts, supersets):
    return {p: n for p, n in counts.items() if not supersets(p, counts)}


def wider_itemsets(itemset, counts):
    return [other for other in counts if set(itemset) < set(other)]


def longer_sequences(pattern, counts):
    def without_one(other):
        for place, element in enumerate(other):
            for item in element:
                rest = tuple(each for each in element if each != item)
                yield (*other[:place], *[rest] * bool(rest), *other[place + 1 :])

    return [other for other in counts if pattern in without_one(other)]


def ancestors(item, parents):
    return {parents[item]} | ancestors(parents[item], parents) if item in parents else set()


def restates(items, parents):
    return any(ancestors(item, parents) & set(items) for item in items)


def assessment(baskets, antecedent, consequent):
    """(expected count within basket sizes, is redundant, revenue). Baskets map item to amount."""

    def count(items, among=baskets):
        return sum(set(items) <= set(basket) for basket in among)

    bands = [[b for b in baskets if len(b) == size] for size in {len(b) for b in baskets}]
    expected = 0
    for band in bands:
        size, share = (
            len(band[0]),
            {item: count([item], band) / len(band) for b in baskets for item in b},
        )
        if size >= len(antecedent + consequent):
            variance = max(sum(p * (1 - p) for p in share.values()), 1e-9)
            left, right = (
                sum(1 - share[item] for item in side) for side in (antecedent, consequent)
            )
            for_rare_items = comb(size - len(antecedent), len(consequent)) / comb(
                size, len(consequent)
            )
            room = max(1 - left * right / variance, for_rare_items)
            expected += room * count(antecedent, band) * count(consequent, band) / len(band)
    whole = antecedent + consequent
    is_redundant = any(
        Fraction(count(smaller + consequent), count(smaller))
        >= Fraction(count(whole), count(antecedent))
        for smaller in subsets(antecedent)
        if smaller != antecedent
    )
    revenue = sum(b[item] for b in baskets if set(whole) <= set(b) for item in whole)
    return expected, is_redundant, revenue


def wait(events, pattern, min_gap=0, max_gap=None, window=0):
    """Between the ends of the last two elements, in the match that ends first."""
    times = sorted({time for time, _ in events})
    matches = [[]]
    for element in pattern:
        matches = [
            [*match, (start, end)]
            for match in matches
            for start in times
            for end in times
            if 0 <= end - start <= window
            and set(element) <= {item for time, item in events if start <= time <= end}
            and (not match or start - match[-1][1] > min_gap)
            and (not match or max_gap is None or end - match[-1][0] <= max_gap)
        ]
    ends = min(((match[-1][1], match[-2][1]) for match in matches), default=None)
    return ends and ends[0] - ends[1]
