"""Gate-level Verilog: one module of primitive gates, buses, simple assigns and `dff` instances."""

import re
from collections.abc import Callable
from typing import TypeVar

from solver.errors import InputError, Place
from solver.formats.limits import MAX_VARIABLES, check_limit
from solver.formats.netlist import NEGATED, FlipFlop, GateLine, Port, build_circuit
from solver.formats.scanner import Scanner
from solver.formats.text import Source, quoted
from solver.model.circuit import GATE_KINDS
from solver.model.problem import Model

COMMENTS = r"(?P<keep>\\\S+)|//.*|/\*(?s:.*?)(?:\*/|\Z)|\(\*(?!\))(?s:.*?)(?:\*\)|\Z)|`(?:timescale|default_nettype).*"
NAME = re.compile(r"\\\S+|[^\W\d][\w$]*")
TOKEN = rf"{NAME.pattern}|[\w']+|~\^|\^~"
RANGE = re.compile(r"\[\s*([0-9]{1,9})\s*(?::\s*([0-9]{1,9})\s*)?\]")
DELAY = re.compile(r"#\s*(?:[\w.]+|\([^()]*\))")
OPERATORS = {"&": "and", "|": "or", "^": "xor", "~^": "xnor", "^~": "xnor"}
SUPPORTED = "Only primitive gates, dff instances, input, output, wire and simple assigns are read."
ONE_GATE = "An assign must be one gate, such as a, ~a, a & b & c or ~(a | b)."

Item = TypeVar("Item")


def read(source: Source, library: str | None = None) -> Model:
    """A plain file needs no front end. Whatever else Verilog allows goes to Yosys."""
    try:
        return _read_plain(source)
    except _NotPlainError as error:
        from solver.formats import yosys

        if not yosys.is_installed():
            raise InputError(error.message, error.place, f"{error.hint} {yosys.INSTALL}".strip()) from None
    return Model(name=source.name, circuit=yosys.read_design(source, library))


class _NotPlainError(InputError):
    """The file may be good Verilog, but is more than primitive gates."""


class _Scanner(Scanner):
    def beyond(self, message: str, hint: str) -> InputError:
        return _NotPlainError(message, self.source.place(self.at), hint)

    def unexpected(self, *arguments: str) -> InputError:
        error = super().unexpected(*arguments)
        return _NotPlainError(error.message, error.place, error.hint) if self.token else error


def _read_plain(source: Source) -> Model:
    scanner = _Scanner(source, source.without(COMMENTS), TOKEN)
    module = None
    flip_flop_ports = None
    while scanner.token or module is None:
        scanner.expect("module")
        if scanner.accept("dff"):
            flip_flop_ports = _skip_flip_flop(scanner)
        elif module is None:
            module = _Module(scanner)
        else:
            raise scanner.beyond("a second module is not supported", "Flatten the design into one module.")
    flip_flops = [_flip_flop(pins, flip_flop_ports, place) for pins, place in module.instances]
    circuit = build_circuit(module.ports["input"], module.ports["output"], module.gates, flip_flops)
    if not circuit.gates:
        raise source.error("the module has no gates", module.offset)
    return Model(name=source.name, circuit=circuit)


def _skip_flip_flop(scanner: Scanner) -> list[str]:
    """ISCAS-89 files define their flip-flop by behaviour. Only the order of its ports matters here."""
    header = scanner.match(re.compile(r"\(([^()]*)\)"), "the ports of dff")
    while not scanner.accept("endmodule"):
        if not scanner.take():
            raise scanner.unexpected("'endmodule'")
    return ["".join(port.split()[-1:]).lower() for port in header[1].split(",")]


def _flip_flop(pins: list[tuple[str, str]], ports: list[str] | None, place: Place) -> FlipFlop:
    ports = ports or ["ck", "q", "d"][-len(pins) :]
    signals = {pin or port: signal for (pin, signal), port in zip(pins, ports)}
    if len(pins) != len(ports) or not {"q", "d"} <= signals.keys():
        raise InputError("a dff needs its ports connected, Q and D among them", place, "Write dff name(CK, Q, D).")
    return signals["q"], signals["d"], place


class _Module:
    def __init__(self, scanner: _Scanner) -> None:
        self.scanner, self.offset = scanner, scanner.at
        self.ports: dict[str, list[Port]] = {"input": [], "output": [], "wire": []}
        self.buses: dict[str, range] = {}
        self.gates: list[GateLine] = []
        self.instances: list[tuple[list[tuple[str, str]], Place]] = []
        self.bus_bits = 0
        self._name()
        if scanner.accept("(") and not scanner.accept(")"):
            if scanner.token in self.ports:
                self._declarations()
            else:
                self._list(self._name)
            self._end(")")
        scanner.expect(";")
        while not scanner.accept("endmodule"):
            self._statement()
            self._end(";")

    def _statement(self) -> None:
        scanner, word = self.scanner, self.scanner.token.lower()
        if word in self.ports:
            self._declarations()
        elif word in (*GATE_KINDS, "dff", "assign"):
            scanner.take()
            if scanner.token == "#":
                scanner.match(DELAY, "a delay")
            self._list(lambda: self._assign(self._bits()) if word == "assign" else self._instance(word))
        elif word:
            raise scanner.beyond(f"{quoted(scanner.token)} is not supported in a gate-level netlist", SUPPORTED)
        else:
            raise scanner.unexpected("'endmodule'")

    def _end(self, token: str) -> None:
        if not self.scanner.accept(token):
            raise self.scanner.unexpected(f"',' or '{token}'", SUPPORTED)

    def _list(self, item: Callable[[], Item]) -> list[Item]:
        items = [item()]
        while self.scanner.accept(","):
            items.append(item())
        return items

    def _place(self) -> Place:
        return self.scanner.source.place(self.scanner.at)

    def _name(self) -> str:
        if self.scanner.token[:1].isdigit():
            raise self.scanner.beyond("constants are not supported", "Make it an input, and observe its value.")
        return self.scanner.match(NAME, "a name")[0].removeprefix("\\")

    def _range(self) -> range | None:
        if self.scanner.token != "[":
            return None
        match = self.scanner.match(RANGE, "an index or a range of numbers, like [3:0]")
        first, last = int(match[1]), int(match[2] or match[1])
        return range(first, last + 1) if first <= last else range(first, last - 1, -1)

    def _spelled_out(self, name: str, indices: range | None) -> list[str]:
        if indices is None:
            return [name]
        self.bus_bits += len(indices) - 1
        check_limit(self.bus_bits, MAX_VARIABLES, "bits in buses", self._place())
        return [f"{name}[{index}]" for index in indices]

    def _declarations(self) -> None:
        """`input [3:0] a, b`; in a module's header, another direction may follow a comma."""
        scanner = self.scanner
        while True:
            if scanner.token.lower() in self.ports:
                direction = scanner.take().lower()
                scanner.accept("wire")
                indices = self._range()
            if scanner.token in ("reg", "inout", "signed"):
                raise scanner.beyond(f"'{scanner.token}' is not supported in a gate-level netlist", SUPPORTED)
            place, name = self._place(), self._name()
            if indices is not None:
                self.buses[name] = indices
            bits = self._spelled_out(name, indices)
            self.ports[direction] += [(bit, place) for bit in bits]
            if scanner.token == "=":
                self._assign(bits)
            if not scanner.accept(","):
                return

    def _bits(self) -> list[str]:
        """The signals of a name, a part of a bus, or a concatenation of those."""
        if not self.scanner.accept("{"):
            return self._selection()
        parts = self._list(self._selection)
        self._end("}")
        return [bit for part in parts for bit in part]

    def _selection(self) -> list[str]:
        place, name = self._place(), self._name()
        indices, bus = self._range(), self.buses.get(name)
        if indices is not None and (bus is None or indices[0] not in bus or indices[-1] not in bus):
            problem = "is not declared as a bus" if bus is None else f"has only the bits [{bus[0]}:{bus[-1]}]"
            raise InputError(f"{quoted(name)} {problem}", place)
        return self._spelled_out(name, indices or bus)

    def _pin(self) -> tuple[str, str]:
        """A port's name, which is empty if it goes by position, and the signal on it."""
        scanner, place, port = self.scanner, self._place(), ""
        if scanner.accept("."):
            port = self._name().lower()
            scanner.expect("(")
        bits = self._bits()
        if port:
            scanner.expect(")")
        if len(bits) != 1:
            raise InputError(f"a gate's terminal takes one bit, not {len(bits)}", place)
        return port, bits[0]

    def _instance(self, kind: str) -> None:
        place = self._place()
        if self.scanner.token != "(":
            self._name()
        self.scanner.expect("(")
        pins = self._list(self._pin)
        self._end(")")
        if kind == "dff":
            self.instances.append((pins, place))
            return
        if any(port for port, _ in pins):
            raise InputError("a primitive gate's terminals go by position, the output first", place)
        signals = [signal for _, signal in pins]
        outputs = max(len(signals) - 1, 1) if kind in ("buf", "not") else 1  # these may drive several signals
        self.gates += [(output, kind, signals[outputs:], place) for output in signals[:outputs]]

    def _assign(self, targets: list[str]) -> None:
        scanner, place = self.scanner, self._place()
        scanner.expect("=")
        negation = scanner.take() if scanner.token in ("~", "!") else ""
        enclosed = scanner.accept("(")
        kind, operands = "buf", [self._operand()]
        while scanner.token in OPERATORS:
            if (negation and not enclosed) or kind not in ("buf", OPERATORS[scanner.token]) or kind == "xnor":
                raise scanner.beyond("this expression is more than one gate", ONE_GATE)
            kind = OPERATORS[scanner.take()]
            operands.append(self._operand())
        if (enclosed and not scanner.accept(")")) or scanner.token not in (",", ";"):
            raise scanner.unexpected("the end of the assign", ONE_GATE)
        if any(len(bits) != len(targets) for bits in operands) or (negation == "!" and len(targets) > 1):
            raise _NotPlainError("the two sides of this assign differ in width", place)
        kind = NEGATED[kind] if negation else kind
        self.gates += [(target, kind, fan_in, place) for target, *fan_in in zip(targets, *operands)]

    def _operand(self) -> list[str]:
        if self.scanner.token in ("~", "!", "("):
            raise self.scanner.beyond("this expression is more than one gate", ONE_GATE)
        return self._bits()
