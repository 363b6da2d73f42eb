"""The sections of a spec into a Model."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from solver.errors import InputError, Place
from solver.formats.text import plain_name
from solver.model.problem import Model, Objective
from solver.spec.dates import read_clock
from solver.spec.documents.document import read_document
from solver.spec.documents.nodes import DocNode
from solver.spec.documents.python import node_of
from solver.spec.expressions.closures import Compiler
from solver.spec.expressions.namespace import Namespace
from solver.spec.expressions.placing import named_by
from solver.spec.sections.constraints import read_constraints, read_objectives
from solver.spec.sections.data import Data
from solver.spec.sections.declarations import Declarations
from solver.spec.sections.includes import Documents

_NETWORK_KEYS = (
    "variables",
    "define",
    "constraints",
    "preferences",
    "minimize",
    "maximize",
    "probabilities",
    "decisions",
)


def read_spec(source: Path | Mapping[str, Any], overrides: Mapping[str, Any], colors: int | None) -> Model:
    path = source if isinstance(source, Path) else None
    root = read_document(source) if isinstance(source, Path) else node_of(_with_written_domains(source), "spec")
    documents = Documents(root, path, colors)
    if documents.colors is not None:
        raise InputError("--colors applies only to a .col graph", Place(root.origin.name), "For data, use --set.")
    entries = {key.text: node for key, node in documents.entries("data")}
    fields = {name for spec in documents.specs for name in re.findall(r"[\w\]]\.([^\W\d]\w*)", spec.origin.text)}
    clock, span = read_clock(times[-1]) if (times := documents.sections("time")) else (None, None)
    if clock and "time" in entries:
        raise entries["time"].error("the name 'time' is taken by the section 'time'", "Rename this data.")
    data = Data(entries, overrides, fields, clock)
    if clock:
        data.values["time"] = span
    compiler = Compiler(Namespace(data))
    base = documents.base or Model()
    model = replace(
        base,
        clock=clock,
        name=documents.text("name") or (plain_name(path).stem if path else base.name),
        description=documents.text("description") or base.description,
        task=documents.text("task") or base.task,
    )
    try:
        if model.circuit or documents.sections("circuit"):
            return _with_circuit(model, documents, compiler)
        return _with_network(model, documents, compiler, data)
    except InputError as error:
        raise _with_excerpt(error, documents) from None


def _with_written_domains(spec: Mapping[str, Any]) -> Mapping[str, Any]:
    """Python's `bool` and ranges as a spec writes them, so that a long range is never listed."""
    if not isinstance(variables := spec.get("variables"), Mapping):
        return spec
    written = {name: "bool" if d is bool else str(d) if isinstance(d, range) else d for name, d in variables.items()}
    return {**spec, "variables": written}


def _with_excerpt(error: InputError, documents: Documents) -> InputError:
    """Add the line of the spec to an error from `formats`, whose checks know a place but not its text."""
    for spec in documents.specs:
        if not error.excerpt and error.place and error.place.line and error.place.file == spec.origin.name:
            return spec.origin.error(error.message, error.place.line, error.place.column, error.hint)
    return error


def _with_circuit(model: Model, documents: Documents, compiler: Compiler) -> Model:
    from solver.spec.sections.circuit import read_circuit, with_cycle_options, with_faults, with_observations

    hint = "A spec with a circuit may add only observations, faults and task."
    documents.refuse((*_NETWORK_KEYS, "evidence", "query"), "cannot stand beside a circuit", hint)
    sections = documents.sections("circuit")
    if len(sections) + bool(documents.base) > 1:
        raise sections[-1].error("this circuit cannot be added to another model", hint)
    circuit = model.circuit or read_circuit(sections[0])
    for section in documents.sections("faults"):
        circuit = with_cycle_options(circuit, section)
    for section in documents.sections("observations"):
        circuit = with_observations(circuit, section)
    for section in documents.sections("faults"):
        circuit = with_faults(circuit, section, compiler)
    compiler.refuse_ambiguities()
    return replace(model, circuit=circuit)


def _with_network(base: Model, documents: Documents, compiler: Compiler, data: Data) -> Model:
    documents.refuse(("observations", "faults"), "needs a circuit", "To fix variables, use 'evidence'.")
    declarations = Declarations(compiler)
    declarations.include(base.variables)
    root, preferences = documents.specs[-1], None
    if sections := documents.prefixed("preferences"):
        from solver.spec.sections.preferences import Preferences

        preferences = Preferences(compiler, sections)
    declarations.declare(documents.entries("variables"), documents.entries("define"))
    if not documents.base and not any(map(documents.sections, _NETWORK_KEYS)):
        raise root.error("the spec has no variables", "Give it 'variables', 'circuit' or 'include'.")
    definitions = {**base.definitions, **declarations.definitions()}
    constraints = list(base.constraints)
    rows: dict[str, Any] = {}
    for prefix, section in documents.prefixed("constraints"):
        constraints += read_constraints(compiler, section, prefix, rows)
    model = replace(
        base,
        variables=tuple(compiler.terms.variables),
        constraints=tuple(constraints),
        definitions=definitions,
        constraint_rows=rows,
        families=declarations.indices(),
    )
    if model.clock:
        from solver.spec.sections.moments import with_moments

        entries = [*documents.entries("variables"), *documents.entries("define")]
        model = with_moments(
            model, data, entries, documents.sections("constraints") + documents.sections("preferences")
        )
    if base.decisions or any(map(documents.sections, ("probabilities", "decisions", "evidence"))):
        model = _with_belief(model, documents, compiler)
    model = replace(model, objectives=_objectives(base, documents, compiler, bool(model.decisions)))
    if preferences:
        model = replace(
            model, objectives=preferences.objectives(model.objectives), preferences=tuple(preferences.found)
        )
    compiler.refuse_ambiguities()
    model = declarations.with_misnamed(model)
    if queries := documents.sections("query"):
        model = _with_query(model, queries[-1])
    return model


def _with_belief(model: Model, documents: Documents, compiler: Compiler) -> Model:
    from solver.spec.sections.belief import Belief

    belief = Belief(compiler, model)
    readers = {"probabilities": belief.add_tables, "decisions": belief.add_decisions, "evidence": belief.add_evidence}
    for key, read in readers.items():
        for section in documents.sections(key):
            read(section)
    belief.check(model.constraints)
    model = replace(model, variables=tuple(belief.variables), hidden=belief.hidden)
    return replace(model, factors=tuple(belief.factors), decisions=tuple(belief.decisions), evidence=belief.evidence)


def _with_query(model: Model, query: DocNode) -> Model:
    from solver.spec.defined import with_definitions
    from solver.spec.evidence import query_names, resolve_query

    with named_by(query):
        names = query.text if query.is_scalar else [item.text for item in query.items()]
        model = with_definitions(model, query_names(model, names))
        return replace(model, query=resolve_query(model, names))


def _objectives(base: Model, documents: Documents, compiler: Compiler, decides: bool) -> tuple[Objective, ...]:
    """The objectives of included files rank first."""
    objectives = list(base.objectives)
    for spec in documents.specs:
        if section := spec.get("minimize") or spec.get("maximize"):
            objectives += read_objectives(compiler, section, maximize="maximize" in spec.value)
            if decides and len(objectives) > 1:
                raise section.error("with decisions, there is one utility", "Add the parts up, with weights.")
    return tuple(objectives)
