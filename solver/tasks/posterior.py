"""The tasks that describe a distribution: marginals, joint and sample.

Without probabilities, solutions are equally likely.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from solver.errors import InputError
from solver.model.caching import per_model
from solver.model.expressions import value_text
from solver.model.problem import Model
from solver.model.result import Result
from solver.queries.answer import Answer
from solver.queries.barren import without_barren
from solver.queries.model_query import ModelQuery
from solver.queries.query import Inference
from solver.tables.fitting import Wanted
from solver.tables.semirings import LEAST_PROBABILITY
from solver.tasks.ancestral import in_groups
from solver.tasks.listed import by_listing
from solver.tasks.presenting import LN10, assignment_of, json_value
from solver.tasks.task import Task

_MOST_LISTED_VALUES, _MOST_ROWS = 5_000_000, 1_000_000

_labels = per_model(lambda _: dict[int, list[str]]())


class Marginals(Task):
    is_one_query = True

    def query(self) -> ModelQuery:
        return self._query_for(self.model.query) if self.model.query else self.whole_query()

    def whole_query(self) -> ModelQuery:
        return self._query_for(self.model.query or self.model.shown, self.model)

    def _query_for(self, variables: Sequence[int], model: Model | None = None) -> ModelQuery:
        """On what the variables depend on, unless a model is given."""
        sizes = {v: len(self.model.variables[v].values) for v in variables}
        if sum(sizes.values()) > _MOST_LISTED_VALUES:
            hint = "Choose variables with --query."
            raise InputError(f"marginals would list over {_MOST_LISTED_VALUES:,} values", hint=hint)
        model = model or without_barren(self.model, variables)
        return ModelQuery(
            inference=Inference.WEIGHT, wanted=Wanted.MARGINALS, marginals=sizes, model=model, outer=model.projection
        )

    def _queries(self) -> list[ModelQuery]:
        whole = self.query()
        return in_groups(self.driver, list(whole.marginals), self._query_for, whole)

    def planned_query(self) -> ModelQuery:
        first, *others = queries = self._queries()
        if not others:
            return first
        self.driver.record.notes.append(f"This is the dearest of {len(queries)} plans, each for some of the marginals.")
        return max(queries, key=lambda query: self.driver.costs(query).tables or 0)

    def solve(self, result: Result) -> None:
        queries, marginals = self._queries(), list[Sequence[float]]()
        whole = queries[0] if len(queries) == 1 else self.whole_query()
        if len(queries) == 1 and (listed := by_listing(self.driver, whole)):
            return self.report(whole, listed, result)
        while queries:  # each lets go of its network
            answer = self.driver.solve(queries.pop(0))
            marginals += answer.marginals
            if answer.value == -math.inf:
                break
        self.report(whole, replace(answer, marginals=marginals), result)

    def report(self, query: ModelQuery, answer: Answer, result: Result) -> None:
        model, labels = self.model, _labels(self.model)
        result.status = "solved" if answer.value > -math.inf else "unsatisfiable"
        if result.status == "solved":
            for v in query.marginals.keys() - labels.keys():
                labels[v] = [each if type(each) is str else value_text(each) for each in model.variables[v].values]
            pairs = zip(query.marginals, answer.marginals)
            result.marginals = {model.variables[v].name: dict(zip(labels[v], row)) for v, row in pairs}
            result.log10_probability = answer.value / LN10 if model.factors or model.evidence.soft else None


class Joint(Task):
    def query(self) -> ModelQuery:
        model = self.model
        if not model.query:
            raise InputError("the task 'joint' needs the variables to report", hint="Name them with --query.")
        if math.prod(len(model.variables[v].values) for v in model.query) > _MOST_ROWS:
            hint = "Query fewer variables, or use 'map' with --top for the likeliest rows."
            raise InputError(f"the joint posterior would list over {_MOST_ROWS:,} rows", hint=hint)
        free = [v for v in model.query if v not in model.evidence.hard and len(model.variables[v].values) > 1]
        relevant = without_barren(model, model.query)
        return ModelQuery(
            inference=Inference.WEIGHT, model=relevant, keep=tuple(free), simplifies=not free, outer=model.projection
        )

    def report(self, query: ModelQuery, answer: Answer, result: Result) -> None:
        model, logs = self.model, np.asarray(answer.value, float)
        if (largest := logs.max()) == -math.inf:
            result.status = "unsatisfiable"
            return
        total = largest + math.log(np.exp(logs - largest).sum())
        variables = [model.variables[v] for v in model.query]
        table = np.zeros([len(values) for _, values in variables])
        place = tuple(slice(None) if v in query.keep else model.evidence.hard.get(v, 0) for v in model.query)
        table[place] = np.maximum(np.exp(logs - total), LEAST_PROBABILITY * (logs > -math.inf))
        rows = itertools.product(*[[(name, json_value(value)) for value in values] for name, values in variables])
        result.status = "solved"
        result.joint = [{"assignment": dict(row), "probability": p} for row, p in zip(rows, table.ravel().tolist())]
        result.log10_probability = float(total) / LN10 if model.factors or model.evidence.soft else None


class Sample(Task):
    is_one_query = True

    def query(self) -> ModelQuery:
        return ModelQuery(
            inference=Inference.WEIGHT,
            wanted=Wanted.SOLUTIONS,
            limit=self.options.samples or 1,
            model=self.model,
            outer=self.model.projection,
        )

    def solve(self, result: Result) -> None:
        query = self.query()
        self.report(query, by_listing(self.driver, query) or self.driver.solve(query), result)

    def report(self, query: ModelQuery, answer: Answer, result: Result) -> None:
        if answer.value == -math.inf:
            result.status = "unsatisfiable"
            return
        witnesses = filter(None, (self.driver.verified(query, sample).witness for sample in answer.others))
        result.status = "solved"
        result.solutions = ({"assignment": assignment_of(witness)} for witness in witnesses)  # type: ignore[assignment]
        if self.model.factors or self.model.evidence.soft:
            result.log10_probability = answer.value / LN10
