"""The tasks that give one sum: count and probability."""

import math
import random
from dataclasses import replace
from fractions import Fraction

import numpy as np

from solver.errors import InputError, Stopped, UnsuitableError
from solver.model.network import Kind, Table, View
from solver.model.result import Result
from solver.queries.answer import Answer
from solver.queries.barren import without_barren
from solver.queries.model_query import ModelQuery
from solver.queries.progress import Progress
from solver.queries.query import Inference, NetworkQuery
from solver.tasks.presenting import LN10, count_text, log10_of
from solver.tasks.task import Task

_NUDGE = 1e-13
_STABLE = 1e-9


class _Sum(Task):
    def solve(self, result: Result) -> None:
        query, progress = self.query(), Progress(log10_of, anytime=True)
        try:
            answer = self.driver.solve(query, progress)
        except (Stopped, UnsuitableError):
            if progress.bound is not None:
                result.log10_bounds = [
                    log10_of(progress.best.cost) if progress.best else None,
                    log10_of(progress.bound),
                ]
            raise
        self.report(query, answer, result)


class Probability(_Sum):
    is_one_query = True

    def query(self) -> ModelQuery:
        return ModelQuery(inference=Inference.WEIGHT, model=without_barren(self.model, ()), outer=self.model.projection)

    def whole_query(self) -> ModelQuery:
        return ModelQuery(inference=Inference.WEIGHT, model=self.model, outer=self.model.projection)

    def report(self, query: ModelQuery, answer: Answer, result: Result) -> None:
        log = answer.value
        if log == -math.inf:
            result.status = "unsatisfiable"
        else:
            result.status, result.log10_probability = "solved", float(log) / LN10


class Count(_Sum):
    def query(self) -> ModelQuery:
        model = self.model
        if not model.weighted_count:
            return ModelQuery(inference=Inference.COUNT, model=model, outer=model.query or model.projection)
        weighted = {*(v for factor in model.factors for v in factor.scope), *model.evidence.soft}
        for v in sorted(weighted.difference(model.query)) if model.query else ():
            raise InputError(f"the query leaves out {model.variables[v].name}, which has a weight", hint="Add it.")
        return ModelQuery(inference=Inference.WEIGHT, model=model, outer=model.query)

    def whole_query(self) -> ModelQuery | None:
        return self.query() if self.is_one_query else None

    @property
    def is_one_query(self) -> bool:
        return not self.model.has_negative_weights

    def report(self, query: ModelQuery, answer: Answer, result: Result) -> None:
        value = answer.value
        if query.inference is Inference.COUNT:
            result.count = count_text(value)
        else:
            log = complex(value)
            if self.model.has_negative_weights and not self._is_stable(query, log):
                log = self._exactly()
            result.sign = 0 if log.real == -math.inf else 1 if math.cos(log.imag) > 0 else -1
            result.log10_weight = log.real / LN10 if result.sign else None
        result.status = "solved"

    def _is_stable(self, query: ModelQuery, log: complex) -> bool:
        """Terms of both signs may cancel down to rounding noise. Then a nudge to the weights moves the sum a lot."""
        rng, model = random.Random(0), self.model
        soft = dict(model.evidence.soft)
        for (v,), weights, _ in model.factors:
            soft[v] = soft.get(v, 1) * np.array([1 + rng.uniform(-_NUDGE, _NUDGE) for _ in weights])
        again = ModelQuery(
            inference=Inference.WEIGHT, model=model.given(replace(model.evidence, soft=soft)), outer=query.outer
        )
        with self.driver.record.timed("check"):
            nudged = complex(self.driver.subsidiary(backend=self.driver.settings.backend).solve(again).value)
        return nudged.real == log.real == -math.inf or bool(abs(np.exp(nudged - log) - 1) < _STABLE)

    def _exactly(self) -> complex:
        """The weighted count in whole numbers, taking each weight as the shortest decimal that gives its double."""
        model = self.model
        plain = ModelQuery(
            inference=Inference.COUNT, model=model.given(replace(model.evidence, soft={})), outer=model.query
        )
        scaled = plain.network(View.NARROW, self.options.space)
        network, tables, log_denominator = scaled.network, [], 0.0
        for v, weights in [*((f.scope[0], f.weights) for f in model.factors), *model.evidence.soft.items()]:
            decimals = [Fraction(repr(float(weights[position]))) for position in network.images[v].positions]
            denominator = math.lcm(*(decimal.denominator for decimal in decimals))
            whole = np.array([int(decimal * denominator) for decimal in decimals], object)
            tables.append(
                Table((v,), Kind.COUNT, whole) if len(whole) > 1 else Table((), Kind.COUNT, whole.reshape(()))
            )
            log_denominator += math.log(denominator)
        scaled = replace(scaled, network=replace(network, functions=(*network.functions, *tables)))
        query = NetworkQuery(inference=Inference.COUNT, scaled=scaled, outer=model.query)
        total = self.driver.subsidiary(backend="cutset").solve(query).value
        return complex(math.log(abs(total)) - log_denominator, math.pi * (total < 0)) if total else complex(-math.inf)
