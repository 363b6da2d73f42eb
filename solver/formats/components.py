"""Components that compute any function, taken apart into primitive gates."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from solver.errors import Place
from solver.formats.netlist import NEGATED, FlipFlop, GateLine, Port, build_circuit
from solver.model.circuit import Circuit


class Netlist:
    """Gathers what a reader finds.

    A helper is a gate inside a component, and is never a suspect. Its name has a space, so no name of the user's is the
    same.
    """

    def __init__(self) -> None:
        self.inputs: list[Port] = []
        self.outputs: list[Port] = []
        self.gates: list[GateLine] = []
        self.flip_flops: list[FlipFlop] = []
        self.siblings: dict[str, str] = {}
        self.inverted: set[str] = set()
        self.resets: dict[str, tuple[str, str]] = {}

    def helper(self, kind: str, inputs: Sequence[str], place: Place | None) -> str:
        self.gates.append((name := f"part {len(self.gates)}", kind, inputs, place))
        return name

    def unknown(self) -> str:
        self.inputs.append((name := f"unknown {len(self.inputs)}", None))
        return name

    def cover(self, name: str, inputs: Sequence[str], cubes: Sequence[str], value: bool, place: Place | None) -> None:
        """A gate that gives `value` just where its inputs match a cube, such as `1-0`."""
        negations: dict[str, str] = {}

        def product(cube: str) -> tuple[str, list[str]]:
            used = [(source, digit) for source, digit in zip(inputs, cube) if digit != "-"]
            if used and "1" not in cube:
                return "nor", [source for source, _ in used]
            for source, digit in used:
                if digit == "0" and source not in negations:
                    negations[source] = self.helper("not", [source], place)
            return "and", [source if digit == "1" else negations[source] for source, digit in used]

        if len(cubes) == 1:
            kind, terms = product(cubes[0])
        elif len(inputs) == 2 and set(cubes) in ({"01", "10"}, {"00", "11"}):
            kind, terms = "xor" if "01" in cubes else "xnor", list(inputs)
        else:
            products = map(product, cubes)
            kind, terms = "or", [p[0] if k == "and" and len(p) == 1 else self.helper(k, p, place) for k, p in products]
        kind = kind if value else NEGATED[kind]
        if len(terms) < 2:
            kind = ("buf" if kind in ("and", "or") else "not") if terms else "one" if kind in ("and", "nor") else "zero"
        self.gates.append((name, kind, terms, place))

    def circuit(self) -> Circuit:
        self._drop_copies()
        circuit = build_circuit(self.inputs, self.outputs, self.gates, self.flip_flops)
        helpers = frozenset(name for name in (*circuit.inputs, *circuit.gates) if " " in name)
        return replace(
            circuit, helpers=helpers, siblings=self.siblings, resets=self.resets, inverted=frozenset(self.inverted)
        )

    def _drop_copies(self) -> None:
        """A buffer of a helper that nothing else reads takes that helper's function."""
        helpers = {line[0]: line for line in self.gates if " " in line[0]}
        if not helpers:
            return
        uses = Counter(source for _, _, sources, _ in self.gates for source in sources)
        uses.update(data for _, data, _ in self.flip_flops)
        uses.update(signal for pair in self.resets.values() for signal in pair)
        gates, absorbed = [], set()
        for name, kind, sources, place in self.gates:
            while kind == "buf" and sources[0] in helpers and uses[sources[0]] == 1 and sources[0] != name:
                absorbed.add(sources[0])
                _, kind, sources, _ = helpers[sources[0]]
            gates.append((name, kind, sources, place))
        self.gates = [line for line in gates if line[0] not in absorbed]
