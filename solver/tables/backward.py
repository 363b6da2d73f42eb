"""All marginals in one backward pass: the forward pass, differentiated (Darwiche 2003).

A message's *outside* is the sum of the product of everything that it does not contain, so a message times its
outside is the belief on its scope. Conditioned clusters make their messages again for each value on the way back.
"""

from collections.abc import Collection, Sequence

from solver.planning.jointree import Scope
from solver.planning.plan import Condition, Eliminate, Producer, Step
from solver.planning.shape import Shape
from solver.tables.program import Contract, Extra, ForwardPass, Instruction, Slot, created, loop, needed, written

_WORTH_SHARING = 2048  # cells of a belief, above which several variables share each pass over it


class BackwardPass:
    """`program` leaves in `marginals[v]` the unnormalised marginal of each queried variable, and makes the
    top-level messages in `also`. No queried variable may be one that `forward` maximises over."""

    def __init__(
        self, shape: Shape, forward: ForwardPass, steps: Sequence[Step], query: Collection[int], also: Collection[Slot]
    ) -> None:
        self._shape = shape
        self._forward = forward
        self._open = set(query)
        self._outside: dict[Producer, Slot] = {}
        self._cheapest: dict[int, tuple[int, Producer]] = {}
        self.marginals: dict[int, Slot] = {v: Extra((v, *shape.keep)) for v in query}
        self._survey(steps, 1)
        self._results = set(self.marginals.values())
        self.program = needed(self._body(steps, [], (), top=True), [*self._results, *also])

    def _survey(self, steps: Sequence[Step], repeats: int) -> bool:
        """Give an outside to each step with a queried variable below it, and find each variable's cheapest belief."""
        found = False
        for step in steps:
            if isinstance(step, Eliminate):
                leads = not self._open.isdisjoint(step.variables)
            else:
                leads = self._survey(step.steps, repeats * step.repeats)
                leads = leads or (step.variable in self._open and step.variable not in step.scope)
            if leads or not self._outside.keys().isdisjoint(step.inputs):
                found = True
                self._outside[step] = Extra(step.scope)
                cost = self._shape.cells(step.scope) * repeats
                for v in step.scope if step is not steps[-1] else ():
                    if v not in self._cheapest or cost < self._cheapest[v][0]:
                        self._cheapest[v] = (cost, step)
        return found

    def _body(self, steps: Sequence[Step], outside: list[Slot], looped: Scope, top: bool) -> list[Instruction]:
        """Both passes over one level of the plan, given the outside of its last step."""
        local: set[Slot] = {self._outside[step] for step in steps if step in self._outside}
        if top:
            local |= self._results
        program = self._forward.program(steps if top else steps[:-1], prunes=not top)
        for step in reversed(steps):
            if step is steps[-1]:
                self._step(program, step, outside, looped, local)
            elif step in self._outside:
                due = [v for v in step.scope if v in self._open]
                if any(self._cheapest[v][1] is step for v in due):
                    cost = max(self._cheapest[v][0] for v in due if self._cheapest[v][1] is step)
                    shares = self._shape.cells(step.scope) >= _WORTH_SHARING
                    due = [v for v in due if self._cheapest[v][0] * (8 if shares else 1) >= cost]
                    self._project(program, [step, self._outside[step]], step.scope, due, local)
                self._step(program, step, [self._outside[step]], (), local)
        if top:
            return program
        inside = {slot for instruction in program for slot in created(instruction)}
        gathered = [slot for instruction in program for slot in written(instruction) if slot not in inside]
        return needed(program, gathered)

    def _step(
        self, program: list[Instruction], step: Step, outside: list[Slot], looped: Scope, local: set[Slot]
    ) -> None:
        """`looped` are conditioned variables whose marginals this step must gather."""
        if isinstance(step, Condition):
            v = step.variable
            if v in self._open and v not in step.scope and v not in self._cheapest:
                looped = (*looped, v)
            inner = loop(v, step.repeats, self._body(step.steps, outside, looped, top=False), False, ())
            program.append(inner._replace(clears=[slot for slot in inner.outputs if slot in local]))
            return
        axes = (*step.variables, *step.scope)
        for source in step.inputs:
            if source in self._outside:
                others = [other for other in step.inputs if other is not source]
                target = self._outside[source]
                program.append(Contract(target, [*outside, *others], axes, step.cells, fresh=target in local))
        due = [v for v in step.variables if v in self._open and v not in self._cheapest]
        if due or looped:
            self._project(program, [*outside, *step.inputs], axes, [*looped, *due], local)

    def _project(
        self, program: list[Instruction], belief: list[Slot], axes: Scope, variables: list[int], local: set[Slot]
    ) -> None:
        cells = self._shape.cells(axes)
        if (
            len(variables) > 2
            and cells >= _WORTH_SHARING
            and len(belief) == 2
            and set(variables) <= set(belief[0].scope)
        ):
            middle = len(variables) // 2
            for half in (variables[:middle], variables[middle:]):
                part = Extra((*half, *self._shape.keep))
                program.append(Contract(part, belief, axes, cells))
                self._project(program, [part], part.scope, half, local)
            return
        for v in variables:
            self._open.remove(v)
            program.append(Contract(self.marginals[v], belief, axes, cells, fresh=self.marginals[v] in local))
