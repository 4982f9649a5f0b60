"""A recipe: named steps, where each gets its rows, and the files to write."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rejoinder.engine.step import Step
from rejoinder.rows.notes import Finding

INPUT = "@input"  # what the user gives on the command line
NAME = re.compile(r"[\w-]+")
REFERENCE = re.compile(r"@([\w-]+)(?:\.([\w-]+))?(?:/(.+))?")


class Reference(NamedTuple):
    """Written "@step", "@step.output" or "@step/file"."""

    step: str
    output: str | None
    file: str | None


def reference(pointer: object) -> Reference | None:
    match = REFERENCE.fullmatch(str(pointer))
    return Reference(*match.groups()) if match and match[1] != "input" else None


@dataclass(frozen=True)
class Node:
    name: str
    step: Step
    inputs: tuple[str, ...]  # references to earlier steps, or files


@dataclass(frozen=True)
class Recipe:
    name: str
    nodes: tuple[Node, ...]
    outputs: dict[str, str] = field(default_factory=dict)  # a file's name, and a reference to its content
    findings: tuple[Finding, ...] = ()  # about how it was asked for

    def node(self, name: str) -> Node:
        return next(node for node in self.nodes if node.name == name)

    @classmethod
    def of(cls, steps: Sequence[Step]) -> "Recipe":
        """Steps in a row, each taking what the one before it gives."""
        nodes: list[Node] = []
        uses = Counter[str]()
        for step in steps:
            uses[step.use()] += 1
            name = step.use() + (f"-{uses[step.use()]}" if uses[step.use()] > 1 else "")
            nodes.append(Node(name, step, default_inputs(step, nodes[-1].name if nodes else None)))
        return cls(" ".join(uses), tuple(nodes), default_outputs(nodes))


def default_inputs(step: Step, previous: str | None) -> tuple[str, ...]:
    return () if step.takes == "nothing" else (f"@{previous}" if previous else INPUT,)


def default_outputs(nodes: Sequence[Node]) -> dict[str, str]:
    """The last step's result, and whatever was set aside on the way, such as validation rows."""
    last = nodes[-1]
    main = {"file": f"{last.name}.json", "folder": last.name}.get(last.step.gives or "", "train.jsonl")
    asides = {f"{aside}.jsonl": f"@{node.name}.{aside}" for node in nodes for aside in node.step.outputs[1:]}
    return {main: f"@{last.name}", **asides}
