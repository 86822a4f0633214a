"""What a source holds after a series of deliveries, straight from the definition."""

from collections import Counter


def held_lines(deliveries):
    """From (file name, [(basket, item), ...]) in order of arrival."""
    files = {}
    for name, lines in deliveries:
        replaced = {basket for basket, _ in lines}
        files[name] = [line for line in files.get(name, []) if line[0] not in replaced] + lines
    most = Counter()
    for lines in files.values():
        most |= Counter(lines)
    return sorted(most.elements())
