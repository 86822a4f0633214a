"""The top of a hierarchical step's tree, as a dendrogram and as nested boxes."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from lodeflow.plots import names, style
from lodeflow.plots.results import StepResult
from lodeflow.plots.segments import colour, titles
from lodeflow.plots.style import Figure, NothingToDrawError, Spec, text, tips

BRANCHES, BOXES = 24, 16


@dataclass
class _Branch:
    size: int
    height: float = 0
    parts: list["_Branch"] = field(default_factory=list)
    segment: int | None = None  # where all of it is in one

    def walk(self) -> Iterator["_Branch"]:
        yield self
        for part in self.parts:
            yield from part.walk()


def _top(segments: StepResult, tips_wanted: int) -> _Branch:
    """The last merges. What lies below them is a tip."""
    if "segment_tree" not in segments.manifest.tables:
        raise NothingToDrawError("Only a step with method: hierarchical has a tree.")
    merges = segments.ask(segments.script("segment_tree"))
    if merges.is_empty():
        raise NothingToDrawError("One row makes no tree.")
    left, right, height, size = (column.to_numpy() for column in merges)
    leaves = len(merges) + 1
    cut = 2 * leaves - segments.manifest.details["chosen"]["k"]  # the first merge of two segments
    under: dict[int, list[_Branch]] = {}  # by a leaf, the branches within a segment that hold it

    def grow(node: int) -> _Branch:
        merge = node - leaves
        branch = _Branch(int(size[merge]) if merge >= 0 else 1)
        if merge >= max(0, leaves - tips_wanted):
            branch.height = float(height[merge])
            branch.parts = [grow(int(left[merge])), grow(int(right[merge]))]
        if node < cut:
            while node >= leaves:
                node = int(min(left[node - leaves], right[node - leaves]))
            under.setdefault(node, []).append(branch)
        return branch

    root = grow(2 * leaves - 2)
    found = segments.ask(segments.script("segments_of_leaves"), leaves=tuple(under))
    for leaf, segment in found.rows():
        for branch in under[leaf]:
            branch.segment = segment
    return root


def dendrogram(segments: StepResult) -> Figure:
    """How the groups join, and where the tree was cut into segments."""
    root, named = _top(segments, BRANCHES), titles(segments)
    ends = [branch for branch in root.walk() if not branch.parts]
    places = {id(end): float(place) for place, end in enumerate(ends)}
    lines: dict[int | None, Spec] = {}
    for branch in reversed(list(root.walk())):  # parts before their whole
        if branch.parts:
            places[id(branch)] = sum(places[id(part)] for part in branch.parts) / 2
        for part in branch.parts:
            line = lines.setdefault(part.segment, {"x": [], "y": []})
            line["x"] += [places[id(part)], places[id(part)], places[id(branch)], None]
            line["y"] += [part.height, branch.height, branch.height, None]
    traces = [
        line
        | {"mode": "lines", "hoverinfo": "skip", "showlegend": id is not None}
        | {"name": "" if id is None else text(named[id], 30), "legendrank": id or 0}
        | {"line": {"width": 2.2, "color": style.FAINT if id is None else colour(id)}}
        for id, line in lines.items()
    ]
    return style.figure(
        "Family tree of the segments",
        "Small groups at the bottom join into larger ones. The higher two branches meet, the "
        "less alike they are.",
        traces,
        400,
        showlegend=True,
        legend={"orientation": "v", "x": 1.02, "y": 1, "yanchor": "top"},
        xaxis={"tickvals": list(range(len(ends))), "ticktext": [f"{e.size:,}" for e in ends]}
        | {"range": [-0.6, len(ends) - 0.4], "showgrid": False, "tickfont": {"size": 11}}
        | style.titled(f"Number of {names.members(segments)} in each group"),
        yaxis={"rangemode": "tozero"} | style.titled("Distance"),
    )


def nested_clusters(segments: StepResult) -> Figure:
    """The same tree as boxes within boxes, with areas by size."""
    root, named, who = _top(segments, BOXES), titles(segments), names.members(segments)
    branches = list(root.walk())
    wholes = {id(part): branch for branch in branches for part in branch.parts}
    keys = {id(branch): str(place) for place, branch in enumerate(branches)}
    labels, colours, sentences = [], [], []
    for branch in branches:
        whole, count = wholes.get(id(branch)), f"{branch.size:,} {who}"
        if branch.segment is None:
            labels.append(count)
            colours.append("#f1f3f5")
        elif not whole or whole.segment is None:
            letters = max(4, 130 * branch.size // root.size)  # about what its box has room for
            labels.append(
                f"<b>{text(named[branch.segment], letters, 1 if branch.parts else 5)}</b>"
            )
            colours.append(style.tint(colour(branch.segment), 0.5))
        else:
            labels.append(f"{branch.size:,}")
            colours.append(style.tint(colour(branch.segment), 0.32 if branch.parts else 0.16))
        own = "several segments" if branch.segment is None else named[branch.segment]
        sentences.append(f"{count} in {own}")
    boxes = {
        "type": "treemap",
        "ids": list(keys.values()),
        "parents": [keys.get(id(wholes.get(id(branch))), "") for branch in branches],
        "labels": labels,
        "values": [branch.size for branch in branches],
        "branchvalues": "total",
        "marker": {"colors": colours, "cornerradius": 8, "pad": {"t": 22, "l": 5, "r": 5, "b": 5}}
        | {"line": {"color": style.WHITE, "width": 1.5}},
        "textfont": {"color": style.INK, "size": 12},
        "pathbar": {"visible": False},
    }
    return style.figure(
        "Groups within groups",
        "Each box holds the two groups that it was joined from. Larger boxes have more members.",
        [boxes | tips(sentences)],
        500,
        uniformtext={"minsize": 10, "mode": "hide"},
    )
