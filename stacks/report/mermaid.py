"""`stacks graph`: the paths from modules through handoff keys to apps, as a Mermaid flowchart."""

import re
from collections.abc import Iterator, Mapping

from stacks.config import Config
from stacks.report.wiring import End, Wiring

_STYLES = {
    "module": "fill:#ede7f6,stroke:#7e57c2",
    "key": "fill:#fff8e1,stroke:#f9a825",
    "app": "fill:#e3f2fd,stroke:#1e88e5",
    "secret": "fill:#fce4ec,stroke:#d81b60",
}
_SHAPES = {"module": '["{}"]', "key": '(["{}"])', "app": '[["{}"]]', "secret": '[("{}")]'}
_Node = tuple[str, str, str]
"""Its cluster, kind and name."""


def flowchart(config: Config, wirings: Mapping[str, Wiring]) -> str:
    """A key that no module makes and nothing reads is left out."""
    nodes: dict[_Node, None] = {}
    edges: dict[tuple[_Node, _Node, str], None] = {}
    for cluster, wiring in wirings.items():
        nodes |= dict.fromkeys((cluster, "module", name) for name in wiring.modules)
        nodes |= dict.fromkeys((cluster, "app", name) for name in wiring.apps)
        edges |= dict.fromkeys(_edges(cluster, wiring))
    nodes |= dict.fromkeys(node for edge in edges for node in edge[:2])
    ids = {node: f"n{at}" for at, node in enumerate(nodes)}
    boxes = {
        name: f"c{at}" for at, name in enumerate(dict.fromkeys([*wirings, *(each[0] for each in nodes)]))
    }
    lines = ["flowchart LR"]
    for cluster, box in boxes.items():
        lines += [f'  subgraph {box}["{_text(cluster)}"]', "    direction LR"]
        lines += [
            f"    {ids[home, kind, name]}{_SHAPES[kind].format(_text(name))}:::{kind}"
            for home, kind, name in nodes
            if home == cluster
        ]
        lines.append("  end")
    for start, end, label in edges:
        arrow = f'-->|"{_text(label)}"|' if label else "-->"
        lines.append(f"  {ids[start]} {arrow} {ids[end]}")
    wired = {(start[0], end[0]) for start, end, _ in edges}
    lines += [
        f"  {boxes[before]} -.-> {boxes[name]}"
        for name in wirings
        for before in sorted(config.order[name] & boxes.keys())
        if (before, name) not in wired
    ]
    return "\n".join([*lines, *(f"  classDef {kind} {style},color:#111" for kind, style in _STYLES.items())])


def _edges(cluster: str, wiring: Wiring) -> Iterator[tuple[_Node, _Node, str]]:
    def node(end: End) -> _Node:
        return (end.name, "key", end.part) if end.kind == "cluster" else (cluster, end.kind, end.name)

    def output(end: End) -> str:
        return end.part if end.kind == "module" else ""

    for name, needs in wiring.modules.items():
        yield from ((node(each), (cluster, "module", name), output(each)) for each in needs)
    for wire in wiring.wires:
        if wire.key is None:
            yield from ((node(a), node(b), output(a)) for a in wire.sources for b in wire.readers)
        else:
            key = (cluster, "key", wire.key)
            yield from ((node(each), key, output(each)) for each in wire.sources)
            yield from ((key, node(each), "") for each in wire.readers)


def _text(text: str) -> str:
    """Mermaid reads quotes, HTML and Markdown in a label, so all punctuation goes as entity codes."""
    return re.sub(r"[^\w ./-]|(?<![^\W_])_|_(?![^\W_])", lambda found: f"#{ord(found[0])};", text)
