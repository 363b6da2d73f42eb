"""Netlists as tools write them. Each must behave as the design that it came from."""

import random
import subprocess
import sys
from pathlib import Path

import pytest

import solver
from solver.errors import InputError
from solver.formats import observations, yosys
from solver.model.circuit import Log

needs_yosys = pytest.mark.skipif(not yosys.is_installed(), reason="needs the extra verilog")
COUNTER = Path(__file__).parents[2] / "specs" / "counter.v"


def cell(name, inputs, outputs, more=""):
    pins = [f"pin({pin}) {{ direction: input; }}" for pin in inputs.split()]
    pins += [f'pin({pin}) {{ direction: output; function: "{function}"; }}' for pin, function in outputs.items()]
    return f"cell({name}) {{ area: 1; {more} {' '.join(pins)} }}"


CELLS = [
    cell("HA", "A B", {"S": "A^B", "CO": "A B"}),
    cell("AOI21", "A B C", {"Y": "!((A&B)|C)"}),
    cell("TIE", "", {"Y": "1"}),
    cell("DFF", "CK D", {"Q": "IQ", "QN": "IQN"}, 'ff(IQ, IQN) { next_state: "D"; clocked_on: "CK"; }'),
    cell(
        "DFFR", "CK D RN", {"Q": "IQ", "QN": "IQN"}, 'ff(IQ, IQN) { next_state: "D"; clocked_on: "CK"; clear: "!RN"; }'
    ),
]
LIBRARY = "library(small) {\n" + "\n".join(CELLS) + "\n}\n"


def faults(path, rows, **options):
    return solver.solve(path, observations=rows, check="witness", **options).objective


def serial_sums():
    rng, carry, rows = random.Random(0), 0, []
    for _ in range(30):
        a, b = rng.randrange(2), rng.randrange(2)
        carry, total = divmod(a + b + carry, 2)
        rows.append({"a": a, "b": b, "sum": total})
    return rows


BINARY = b"aig 10 2 1 1 7\n21\n18\n" + bytes([4, 2, 5, 2, 1, 2, 2, 6, 3, 6, 1, 2, 5, 6]) + b"i0 a\ni1 b\no0 sum\n"
LUTS = (
    "INPUT(a)\nINPUT(b)\nOUTPUT(sum)\nq = DFF(d)\none = vdd\nsum = LUT 0x96 (a, b, q)\nd = LUT 0xe800 (a, b, q, one)\n"
)


@pytest.mark.parametrize(
    ("name", "text"), [("adder.blif", None), ("adder.aag", None), ("adder.aig", BINARY), ("adder.bench", LUTS)]
)
def test_a_serial_adder(write, sample, name, text):
    path, rows = write(name, text or sample(name)), serial_sums()
    assert faults(path, rows, cycles=True, initial="zero") == 0
    assert faults(path, [row | {"sum": 0} for row in rows], cycles=True, initial="zero") == 1


def counts():
    rng, count, rows = random.Random(0), 0, []
    for _ in range(40):
        reset, step = rng.random() < 0.1, rng.randrange(4)
        rows.append({"reset": reset, "step[0]": step & 1, "step[1]": step >> 1, "zero": count == 0})
        rows[-1] |= {f"count[{bit}]": count >> bit & 1 for bit in range(4)}
        count = 0 if reset else (count + step) % 16
    return rows


@needs_yosys
def test_one_design_written_in_many_ways(tmp_path):
    script = (
        "synth -top counter; write_verilog nested.v; write_blif nested.blif; flatten; write_verilog -noexpr cells.v; "
        "write_blif -gates gates.blif; dffunmap; aigmap; opt_clean; write_aiger -symbols graph.aig"
    )
    run = "import sys; from pyosys import libyosys as y; y.run_pass(sys.argv[1], y.Design())"
    (tmp_path / "counter.v").write_bytes(COUNTER.read_bytes())
    subprocess.run([sys.executable, "-c", run, f"read_verilog counter.v; {script}"], cwd=tmp_path, check=True)
    paths = sorted(tmp_path.iterdir())
    assert len(paths) == 6
    for model in map(solver.load, paths):
        assert faults(model, counts(), cycles=True) == 0
        assert faults(model, [row | {"zero": 0} for row in counts()], cycles=True, fault_model="stuck-at") == 1


@needs_yosys
def test_a_component_is_what_the_file_shows(write):
    text = r"""module inner(input a, b, output y); wire w; assign w = a & ~b | b & ~a; assign y = w; endmodule
        module top(input a, b, output \y.0 , k); wire dead, floating;
          inner u(a, b, \y.0 ); assign k = 1'b1, dead = floating & 1'hx; endmodule"""
    result = solver.solve(write("a.v", text), observations=[{"a": 0, "b": 1, "y.0": 0, "k": 1}], all=True)
    assert sorted(result.diagnoses) == [["u.w"], ["y.0"]]


@needs_yosys
def test_a_cell_is_one_component(write):
    text = """module top(input a, b, output s, c, y); wire one;
        HA h(.A(a), .B(b), .S(s), .CO(c)); TIE t(.Y(one)); AOI21 g(.A(a), .B(one), .C(b), .Y(y)); FILL f(); endmodule"""
    model = solver.load(write("a.v", text), library=write("a.lib", LIBRARY))
    assert solver.solve(model, observations=[{"a": 1, "b": 1, "s": 1, "c": 0, "y": 0}], all=True).diagnoses == [["s"]]
    result = solver.solve(model, observations=[{"a": 1, "b": 0, "s": 1, "c": 0, "y": 1}], sites="pins", all=True)
    assert sorted(result.diagnoses) == [["a->y"], ["one->y"]]


@needs_yosys
def test_both_outputs_of_a_flip_flop_show_one_state(write):
    text = """module top(input ck, d, rn, output q, qn, only);
        DFF a(.CK(ck), .D(d), .Q(q), .QN(qn)); DFFR b(.CK(ck), .D(d), .RN(rn), .QN(only)); endmodule"""
    model = solver.load(write("a.v", text), library=write("a.lib", LIBRARY))
    assert model.circuit.flip_flops == ("q", "only")
    rows = [(1, 1, 0, 1, 1), (1, 1, 1, 0, 0), (0, 0, 1, 0, 1), (0, 1, 0, 1, 1)]
    named = [dict(zip(["d", "rn", "q", "qn", "only"], row)) for row in rows]
    assert faults(model, named, cycles=True, initial="zero") == 0
    assert faults(model, [{"q": 1, "qn": 1, "only": 0, "only.D": "x"}]) == 1


@needs_yosys
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("NAND2 g(.A(a), .Y(y));", "'NAND2'.*--library"),
        ("reg y; always @* if (a) y = 1'b1;", "latch"),
        ("assign y = a &;", "a.v:2"),
        ('`include "other.v"', "includes"),
        ("assign y = ~(a & y) | 1'b0;", "loop"),
    ],
)
def test_verilog_that_is_refused(write, body, message):
    with pytest.raises(InputError, match=f"(?s){message}"):
        solver.load(write("a.v", f"module top(a, y); input a; output y;\n{body}\nendmodule"))


def test_without_the_front_end_the_extra_is_named(without_yosys):
    with pytest.raises(InputError, match="extra verilog"):
        solver.load(COUNTER)


def test_a_plain_log_reads_as_any_other(load, write, monkeypatch):
    circuit, rng = load("adder.bench").circuit, random.Random(0)
    rows = [",".join(["1", *rng.choices(["0", "1", "x", "", " 1"], [9, 9, 1, 1, 1], k=3)]) for _ in range(70)]
    path = write("a.csv", "\n".join(["a,b,carry,sum", *rows]))
    monkeypatch.setattr(observations, "_BATCH_CELLS", 64)
    assert isinstance(log := observations.read_observations(circuit, path), Log)
    assert log == observations._from_file(circuit, path)
