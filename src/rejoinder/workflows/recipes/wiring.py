"""Check, before any work, that each step of a recipe will get what it needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from rejoinder.engine.settings import Source
from rejoinder.errors import RejoinderError, choices
from rejoinder.rows.records import Kind
from rejoinder.workflows.recipes.recipe import Node, Recipe, Reference, reference

FILE_KINDS = ("file", "folder")
RESERVED = ("report.html", "manifest.json", "dropped.jsonl")


@dataclass(frozen=True)
class Shape:
    """What is known about a step's rows before it runs."""

    kind: Kind
    tags: frozenset[str] = frozenset()
    readers: frozenset[str] = frozenset()  # the steps that read these rows from files, with tags unknown


@contextmanager
def blame(where: str) -> Iterator[None]:
    try:
        yield
    except RejoinderError as error:
        raise RejoinderError(f"{where}: {error}") from None


def check(recipe: Recipe) -> dict[str, Kind]:
    """Raises if the recipe is miswired. Returns the kind of row that each step should read files as."""
    earlier: dict[str, Node] = {}
    shapes: dict[str, Shape] = {}
    reads = {node.name: node.step.takes for node in recipe.nodes}
    for index, node in enumerate(recipe.nodes):
        with blame(f'{recipe.name}, step "{node.name}"' if len(recipe.nodes) > 1 else node.name):
            for pointer in [*node.inputs, *node.step.pointers()]:
                _check_pointer(pointer, earlier, wants_rows=type(pointer) in (str, Source))
            node.step.check([before.step for before in earlier.values()])
            given = [
                shapes[ref.step]
                if (ref := reference(i))
                else Shape(node.step.takes, readers=frozenset([node.name]))
                for i in node.inputs
            ]
            for shape in given:
                _check_shape(node, shape, recipe.nodes[index + 1 :])
                if shape.kind == "any" and node.step.takes in ("documents", "conversations"):
                    reads.update({name: node.step.takes for name in shape.readers if reads[name] == "any"})
        earlier[node.name], shapes[node.name] = node, _shape_after(node, given)
    for name, target in recipe.outputs.items():
        with blame(f'{recipe.name}, output "{name}"'):
            path = PurePosixPath(name)
            if name in RESERVED or path.is_absolute() or ".." in path.parts:
                raise RejoinderError(
                    f"use a name inside the output folder, other than {', '.join(RESERVED)}."
                )
            if reference(target) is None:
                raise RejoinderError(f"it must name a step. {choices(target, (f'@{n}' for n in earlier))}")
            _check_pointer(target, earlier, wants_rows=None)
    return reads


def _check_pointer(pointer: object, earlier: dict[str, Node], wants_rows: bool | None) -> None:
    ref: Reference | None = reference(pointer)
    if ref is None:
        if isinstance(pointer, Path) and not pointer.expanduser().exists():
            raise RejoinderError(f"{pointer} does not exist. Check the spelling and the current folder.")
        return
    if ref.step not in earlier:
        raise RejoinderError(f'no earlier step is named "{ref.step}". {choices(ref.step, earlier)}')
    step = earlier[ref.step].step
    if ref.output and ref.output not in step.outputs:
        raise RejoinderError(
            f'"{ref.step}" has no output "{ref.output}". {choices(ref.output, step.outputs)}'
        )
    gives_rows = bool(ref.output) or step.gives not in FILE_KINDS
    if wants_rows and not gives_rows:
        raise RejoinderError(f'"{pointer}" is a {step.gives}, but rows are needed here.')


def _check_shape(node: Node, shape: Shape, later: tuple[Node, ...]) -> None:
    takes = node.step.takes
    if takes == "nothing":
        raise RejoinderError("it takes no input rows. Remove its `input`.")
    fitting = {"any": ("documents", "conversations"), "raw": (shape.kind,)}.get(takes, ())
    if shape.kind not in (takes, "any", "raw", *fitting):
        wanted = "documents or conversations" if takes == "any" else takes
        raise RejoinderError(
            f"it takes {wanted}, but is given {shape.kind}. Check the order, or set its `input`."
        )
    for tag in (tag for tag in node.step.needs if tag not in shape.tags):
        adder = next((other.name for other in later if tag in other.step.adds), None)
        if adder or not shape.readers:
            raise RejoinderError(
                f'no tag "{tag}". Earlier steps add: {", ".join(sorted(shape.tags)) or "none"}. '
                + (f'Put "{adder}" before it.' if adder else "Put the step that adds it first.")
            )


def _shape_after(node: Node, given: list[Shape]) -> Shape:
    step = node.step
    if not given:  # it makes rows, or takes them through its settings
        return Shape(step.gives or "any", frozenset(step.adds), frozenset([node.name]))
    if step.gives not in (None, step.takes) and step.takes != "raw":
        return Shape(step.gives or "any", frozenset(step.adds))
    tags = frozenset.intersection(*(shape.tags for shape in given)) | frozenset(step.adds)
    readers = frozenset.union(*(shape.readers for shape in given))
    kind = step.gives or (given[0].kind if step.takes in ("any", "raw") else step.takes)
    return replace(given[0], kind=kind, tags=tags, readers=readers)
