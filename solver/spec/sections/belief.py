"""The `probabilities`, `decisions` and `evidence` of a spec, checked against one another."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from solver.errors import InputError, Place
from solver.formats.belief import check_acyclic
from solver.model.expressions import variables_of
from solver.model.problem import Constraint, Decision, Evidence, Factor, Model
from solver.spec.documents.nodes import DocNode
from solver.spec.documents.scalars import describe
from solver.spec.errors import SpecError
from solver.spec.evidence import EvidenceBuilder, as_written, read_evidence
from solver.spec.expressions.closures import Compiler, Names
from solver.spec.expressions.entries import body
from solver.spec.expressions.placing import errors_at, named_by
from solver.spec.expressions.values import Code, Env, Record
from solver.spec.matching import Matcher
from solver.spec.sections.probabilities import ConditionalTables
from solver.spec.sections.variable_keys import VariableKey, named_variables


class Belief:
    """The tables and decisions so far, starting from those of an included model."""

    def __init__(self, compiler: Compiler, base: Model) -> None:
        self.compiler = compiler
        self.variables = compiler.terms.variables
        self.matcher = Matcher(self.variables, base.clock)
        self.factors: list[Factor] = list(base.factors)
        self.decisions: list[Decision] = list(base.decisions)
        self.evidence, self.hidden, self.clock = base.evidence, base.hidden, base.clock
        self.parents = {factor.scope[-1]: factor.scope[:-1] for factor in base.factors if factor.conditional}
        self.places: dict[int, Place | None] = {}

    def add_tables(self, section: DocNode) -> None:
        tables = ConditionalTables(self.compiler, self.matcher)
        for key, node in section.pairs():
            for factor in tables.read(key, node):
                if (child := factor.scope[-1]) in self.parents:
                    raise key.error(f"{self.variables[child].name} has a table already", "Give each variable one.")
                self.parents[child], self.places[child] = factor.scope[:-1], key.place
                self.factors.append(factor)
        self.hidden |= tables.hidden

    def add_decisions(self, section: DocNode) -> None:
        known = {v for decision in self.decisions for v in (decision.variable, *decision.sees)}
        for key, node in section.pairs():
            named = VariableKey(self.compiler, self.matcher, key)
            codes = [self._seen(item, named.names) for item in node.items()]
            for v, env in named:
                name = self.variables[v].name
                if v in self.parents:
                    raise key.error(f"{name} has probabilities, so it cannot be a decision")
                sees = tuple(dict.fromkeys(seen for code in codes for seen in code(env) if seen not in known))
                if v in known or v in sees:
                    raise key.error(
                        f"{name} is decided twice, or seen before it is decided", "List decisions in order."
                    )
                known.update((v, *sees))
                self.decisions.append(Decision(v, sees))
                self.places[v] = key.place

    def _seen(self, node: DocNode, names: Names) -> Code:
        if node.text in self.compiler.namespace.variables and node.text not in names:
            return lambda env: [self.matcher.variable(node.text)]
        return body(self.compiler, node, names, partial(named_variables, self.compiler))

    def check(self, constraints: Sequence[Constraint]) -> None:
        if not self.places and not self.decisions:
            return
        arrows, earlier = dict(self.parents), tuple[int, ...]()
        for decision in self.decisions:
            arrows[decision.variable], earlier = (*earlier, *decision.sees), (decision.variable,)
        check_acyclic(arrows, [variable.name for variable in self.variables], self.places)
        if self.decisions:
            self._check_choices(constraints)

    def _check_choices(self, constraints: Sequence[Constraint]) -> None:
        """A constraint limits the choice of its last decision, which must know all that it mentions."""
        decided = {decision.variable: time for time, decision in enumerate(self.decisions)}
        known = {v: time for time, decision in enumerate(self.decisions) for v in decision.sees} | decided
        for constraint in constraints:
            mentioned = variables_of(constraint.term)
            last = max((decided[v] for v in mentioned if v in decided), default=-1)
            if unseen := [v for v in sorted(mentioned) if known.get(v, last + 1) > last]:
                message = (
                    f"{constraint.name} mentions {self.variables[unseen[0]].name}, which no decision in it has seen"
                )
                hint = (
                    "With decisions, a constraint limits a choice: it mentions only decisions and what they have seen."
                )
                raise InputError(message, constraint.place, hint)

    def add_evidence(self, section: DocNode) -> None:
        found = self._from_file(section) if section.is_scalar else self._written(section)
        self.evidence = self.evidence.overridden_by(found)

    def _from_file(self, node: DocNode) -> Evidence:
        with named_by(node):
            found = read_evidence(Model(variables=tuple(self.variables), clock=self.clock), node.path())
        cases = found if isinstance(found, list) else [found]
        if len(cases) != 1:
            raise node.error(f"a spec holds one case of evidence, not {len(cases)}", "Pass this file as --evidence.")
        return cases[0]

    def _written(self, section: DocNode) -> Evidence:
        builder = EvidenceBuilder(self.matcher)
        for key, node in section.pairs():
            named = VariableKey(self.compiler, self.matcher, key)
            codes: dict[DocNode, Code] = {}
            for v, env in named:
                with errors_at(node, env):
                    builder.add(v, self._observed(v, node, named.names, env, codes))
        return builder.evidence()

    def _observed(self, v: int, node: DocNode, names: Names, env: Env, codes: dict[DocNode, Code]) -> Any:
        """A value as it is written, unless it is an expression over data."""

        def evaluate(expression: DocNode) -> Any:
            if expression not in codes:
                codes[expression] = body(self.compiler, expression, names, self._constant)
            return codes[expression](env)

        if isinstance(node.value, dict):
            return {as_written(self.matcher, v, key): evaluate(entry) for key, entry in node.pairs()}
        value = as_written(self.matcher, v, node)
        if not isinstance(node.value, str):
            return value
        if node.text in names or {"data entry", "definition"}.intersection(self.compiler.namespace.meanings(node.text)):
            return evaluate(node)
        return value if node.text.isidentifier() or self.matcher.candidates(v, value) else evaluate(node)

    def _constant(self, value: Any) -> Any:
        if not isinstance(value, Record) and not self.compiler.terms.is_constant(value):
            raise SpecError(f"evidence must be constant, but this is {describe(value)}", "Use a constraint.")
        return value
