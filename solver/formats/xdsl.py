"""GeNIe's XDSL: tables, deterministic and noisy-max nodes, decisions, and utilities with their weights."""

import math
from fractions import Fraction

import numpy as np

from solver.errors import suggestion
from solver.formats.belief import check_acyclic, normalize_rows
from solver.formats.diagram import Diagram, NodeFamily, NodeKind
from solver.formats.elements import Element, parse
from solver.formats.limits import MAX_FILLED_CELLS
from solver.formats.numerals import decimals, reals
from solver.formats.text import Source, quoted
from solver.model.problem import Model

KINDS: dict[str, NodeKind] = {
    "CPT": "chance",
    "DETERMINISTIC": "chance",
    "NOISYMAX": "chance",
    "DECISION": "decision",
    "UTILITY": "utility",
    "MAU": "utility",
}
_HINT = "Of a GeNIe file, only static networks of cpt, deterministic, noisymax, decision, utility and mau are read."


def read(source: Source) -> Model:
    root = parse(source, {"": ("SMILE",), "NODES": tuple(KINDS)}, _HINT)
    nodes, diagram = root.one("NODES", source).children, Diagram(source, remembers=True)
    if dynamic := root.all("DYNAMIC") or [node for node in nodes if "DYNAMIC" in node.attributes]:
        raise source.error("this is a dynamic network", dynamic[0].offset, "Unroll it in GeNIe, and save that.")
    for node in nodes:
        states = [_name(state, source) for state in node.all("STATE")]
        diagram.declare(_name(node, source), KINDS[node.tag], states, node.offset)
    for node in nodes:
        if node.tag == "MAU":
            continue
        family = diagram.family([_name(node, source), *_parents(node)], node.offset, node.tag != "NOISYMAX")
        if node.tag in ("CPT", "UTILITY"):
            table = node.one("PROBABILITIES" if node.tag == "CPT" else "UTILITIES", source)
            diagram.fill(family, table.take_words(), table.offset)
        elif node.tag == "DETERMINISTIC":
            _deterministic(diagram, family, node.one("RESULTINGSTATES", source))
        elif node.tag == "NOISYMAX":
            _noisy_max(diagram, family, node)
    _weigh_utilities(diagram, {_name(node, source): node for node in nodes if node.tag == "MAU"})
    return diagram.model()


def _name(element: Element, source: Source) -> str:
    if not (name := element.attributes.get("ID", "")):
        raise source.error(f"<{element.tag.lower()}> has no id", element.offset)
    return name


def _parents(node: Element) -> list[str]:
    return [name for element in node.all("PARENTS") for name in element.text.split()]


def _deterministic(diagram: Diagram, family: NodeFamily, element: Element) -> None:
    positions, words = {state: at for at, state in enumerate(family.child.states)}, element.text.split()
    for word in words:
        if word not in positions:
            at, hint = diagram.source.find(word, element.offset), suggestion(word, positions)
            raise diagram.source.error(f"{quoted(word)} is not a state of {quoted(family.child.name)}", at, hint)
    if len(words) != (rows := math.prod(family.shape[:-1])):
        raise diagram.source.error(f"{family.title} has {len(words)} states, but needs {rows}", element.offset)
    if rows * len(positions) > MAX_FILLED_CELLS:
        raise diagram.source.error(f"{family.title} is past the limit of {MAX_FILLED_CELLS:,} entries", element.offset)
    chosen = np.array([positions[word] for word in words])
    diagram.set_weights(family, (chosen[:, None] == np.arange(len(positions))).astype(float))


def _noisy_max(diagram: Diagram, family: NodeFamily, node: Element) -> None:
    """The rows are those of each parent's states, in the order of its strengths, and then the leak's."""
    source, (*sizes, width) = diagram.source, family.shape
    element = node.one("PARAMETERS", source)
    entries = reals(element.take_words(), source, element.offset, family.title)
    if len(entries) != (needed := (sum(sizes) + 1) * width):
        hint = "It takes a row for each state of each parent, and one for the leak."
        raise source.error(f"{family.title} has {len(entries)} entries, but needs {needed}", element.offset, hint)
    rows = normalize_rows(entries.reshape(-1, width))
    if not rows.any(axis=1).all():
        raise source.error(f"{family.title} has a row of zeros", element.offset)
    strengths, effects, start = node.one("STRENGTHS", source).text.split() if sizes else [], [], 0
    for parent, size in zip(family.parents, sizes):
        own = strengths[start : start + size]
        if len(strengths) != sum(sizes) or set(own) != set(map(str, range(size))):
            message = f"the strengths of {quoted(family.child.name)} do not order the states of {quoted(parent.name)}"
            raise source.error(message, node.offset, "List each parent's states by number, from 0, each once.")
        effects.append(rows[start : start + size][np.argsort(list(map(int, own)))])
        start += size
    diagram.set_noisy_max(family, effects, rows[-1])


def _weigh_utilities(diagram: Diagram, sums: dict[str, Element]) -> None:
    """A multi-attribute utility is a weighted sum of others. The total is that of the utilities that none reads."""
    source = diagram.source
    names = [name for name, node in diagram.nodes.items() if node.kind == "utility"]
    number = {name: at for at, name in enumerate(names)}
    for name, node in sums.items():
        for parent in _parents(node):
            if parent not in number:
                raise source.error(f"{quoted(name)} adds up {quoted(parent)}, which is not a utility", node.offset)
    parents = {number[name]: [number[parent] for parent in _parents(node)] for name, node in sums.items()}
    read = {parent for own in parents.values() for parent in own}
    weights = [Fraction(at not in read) for at in range(len(names))]
    places = {number[name]: source.place(node.offset) for name, node in sums.items()}
    for at in reversed(check_acyclic(parents, names, places)):
        node, what = sums[names[at]], f"the weights of {quoted(names[at])}"
        if not node.all("WEIGHTS") and parents[at]:
            raise source.error(f"{quoted(names[at])} has no weights", node.offset, "Only weighted sums are read.")
        words = [word for element in node.all("WEIGHTS") for word in element.text.split()]
        if len(words) != len(parents[at]):
            raise source.error(f"{what} are {len(words)}, for {len(parents[at])} parents", node.offset)
        numbers, digits = decimals([words], source, node.offset, what)
        for part, own in zip(parents[at], numbers.tolist()):
            weights[part] += weights[at] * Fraction(own, 10**digits)
        del diagram.nodes[names[at]]
    for at, (family, numbers, digits) in enumerate(diagram.utilities):
        if (weight := weights[number[family.child.name]]) != 1:
            while weight.denominator > 1:
                weight, digits = 10 * weight, digits + 1
            diagram.utilities[at] = family, numbers.astype(object) * int(weight), digits
