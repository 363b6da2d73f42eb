"""From a list of gates, in any notation, to a checked Circuit."""

from collections.abc import Sequence

from solver.errors import InputError, Place, suggestion
from solver.formats.ordering import causal_order, cycle_text
from solver.model.circuit import GATE_KINDS, Circuit, Gate

Port = tuple[str, Place | None]
GateLine = tuple[str, str, Sequence[str], Place | None]  # output, kind, fan-in
FlipFlop = tuple[str, str, Place | None]  # output, data input

SPELLINGS = {"buff": "buf", "inv": "not"}
NEGATED = {"and": "nand", "or": "nor", "nor": "or", "xor": "xnor", "xnor": "xor", "buf": "not"}
CONSTANTS = {"one": Gate("and", ()), "zero": Gate("or", ())}


def build_circuit(
    inputs: Sequence[Port], outputs: Sequence[Port], gates: Sequence[GateLine], flip_flops: Sequence[FlipFlop] = ()
) -> Circuit:
    """Check that every signal has one driver and that there is no loop.

    Flip-flops are scanned: each one's output becomes an input of the circuit, and its data input an output.
    """
    pins = {name for name, _ in [*inputs, *outputs]}
    inputs = [*inputs, *((name, place) for name, _, place in flip_flops)]
    outputs = [*outputs, *((data, place) for _, data, place in flip_flops)]
    drivers = _drivers([*inputs, *((name, place) for name, _, _, place in gates)])
    by_output = {name: _gate(name, kind, fan_in, place) for name, kind, fan_in, place in gates}
    reads = [*((signal, place) for _, _, fan_in, place in gates for signal in fan_in), *outputs]
    if undriven := [(name, place) for name, place in reads if name not in drivers]:
        live = _live(by_output, [name for name, _ in outputs] or list(by_output))
        for name, place in undriven:
            if name in live:
                hint = suggestion(name, drivers) or "Make it an input, or the output of a gate."
                raise InputError(f"nothing drives the signal '{name}'", place, hint)
        inputs += dict(undriven).items()  # they feed only dead logic

    def loop(cycle: list[str]) -> InputError:
        return InputError(f"the gates form a combinational loop: {cycle_text(cycle)}", drivers[cycle[0]])

    return Circuit(
        inputs=tuple(name for name, _ in inputs),
        outputs=tuple(dict.fromkeys(name for name, _ in outputs)),
        gates=by_output,
        causal_order=tuple(causal_order({name: gate.inputs for name, gate in by_output.items()}, loop)),
        flip_flops=tuple(name for name, _, _ in flip_flops),
        scan_only=tuple(name for state, data, _ in flip_flops for name in (state, data) if name not in pins),
        captures=tuple(data for _, data, _ in flip_flops),
    )


def _live(gates: dict[str, Gate], outputs: list[str]) -> set[str]:
    live, waiting = set(outputs), list(outputs)
    while waiting:
        if (name := waiting.pop()) in gates:
            waiting += set(gates[name].inputs) - live
            live.update(gates[name].inputs)
    return live


def _drivers(signals: list[Port]) -> dict[str, Place | None]:
    drivers: dict[str, Place | None] = {}
    for name, place in signals:
        if name in drivers:
            first = drivers[name]
            hint = f"Its other driver is on line {first.line}." if first and first.line else ""
            raise InputError(f"the signal '{name}' is driven twice", place, hint)
        drivers[name] = place
    return drivers


def _gate(name: str, written: str, fan_in: Sequence[str], place: Place | None) -> Gate:
    kind = SPELLINGS.get(written.lower(), written.lower())
    if kind in CONSTANTS and not fan_in:
        return CONSTANTS[kind]
    if kind not in GATE_KINDS:
        hint = suggestion(kind, GATE_KINDS) or f"The kinds are {', '.join(GATE_KINDS)}."
        raise InputError(f"there is no kind of gate '{written}'", place, hint)
    if not fan_in:
        raise InputError(f"the gate '{name}' has no inputs", place)
    if kind in ("not", "buf") and len(fan_in) > 1:
        raise InputError(f"the {kind} gate '{name}' takes one input, not {len(fan_in)}", place)
    return Gate(kind, tuple(fan_in))
