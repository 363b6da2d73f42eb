"""The result as HTML: a self-contained page, or a fragment for a notebook."""

from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import jinja2
from markupsafe import Markup

from solver.errors import Stopped
from solver.model.result import Result
from solver.report import answer, costs
from solver.report.limits import GRACE_SECONDS, add_cost, writing_budget, writing_within
from solver.report.schedule import resources
from solver.report.section import FEW_ROWS, PAGE_ROWS, Bar, abridged
from solver.report.wording import counted, printable
from solver.runtime.supervisor import supervise

_LONG_RUN_SECONDS = 1.0
_MATPLOTLIB_BYTES, _MATPLOTLIB_SECONDS = 70_000_000, 1.0  # to load it, which cannot be interrupted


class Picture(NamedTuple):
    title: str
    svg: Markup
    caption: str


def write(result: Result, file: IO[str]) -> None:
    model = result.details.model
    pictures = _drawn(result)
    add_cost(result)
    with writing_within(result, None):  # the page cuts its tables short itself
        answered = _answer(result, PAGE_ROWS)
    page = _template("page").generate(
        **answered,
        **pictures,
        name=(model.name if model else "") or "Result",
        description=model.description if model else "",
        plan=list(costs.plan_sections(result)),
        tradeoff=result.tradeoff and costs.tradeoff_section(result.tradeoff),
    )
    file.writelines(page)


def _drawn(result: Result) -> dict[str, Any]:
    """The pictures that the limits leave room for, the answer's first. `shortage` names a limit that was met."""
    drawn: dict[str, Any] = {"pictures": [], "tradeoff_pictures": [], "plan_pictures": [], "shortage": ""}

    def draw() -> None:
        drawn["pictures"].extend(_answer_pictures(result))
        drawn["tradeoff_pictures"].extend(_tradeoff_pictures(result))
        drawn["plan_pictures"].extend(_plan_pictures(result))

    if (budget := writing_budget()) is None:
        draw()
    elif budget.free_bytes() < _MATPLOTLIB_BYTES + budget.margin_bytes:
        drawn["shortage"] = "the memory bound"
    elif budget.seconds_left < _MATPLOTLIB_SECONDS:
        drawn["shortage"] = "the time limit"
    else:
        share = budget.share(seconds=budget.seconds_left - GRACE_SECONDS / 2)
        try:
            supervise(draw, share)
        except Stopped:
            if share.reason == "Ctrl-C":
                raise KeyboardInterrupt from None
            drawn["shortage"] = share.reason
    return drawn


def fragment(result: Result) -> str:
    """The answer, with its picture if it has one, and long tables cut short."""
    return _template("fragment").render(
        **_answer(result, FEW_ROWS), pictures=list(_answer_pictures(result)), costs=list(costs.asked_sections(result))
    )


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("solver.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    environment.tests["bar"] = lambda cell: isinstance(cell, Bar)
    return environment.get_template(f"{name}.html.jinja")


def _answer(result: Result, limit: int) -> dict[str, Any]:
    head, *sections = abridged(answer.sections(result), limit)
    return {"result": result, "head": head, "sections": sections, "run": costs.run_section(result)}


def _picture(title: str, caption: str, *drawing: Any) -> Picture:
    from solver.report.pictures.canvas import svg

    return Picture(title, Markup(svg(*drawing)), caption)


def _answer_pictures(result: Result) -> Iterator[Picture]:
    model = result.details.model
    if used := resources(result):
        from solver.report.pictures.gantt import gantt_html

        caption = "Tasks that share a first index share a colour. Breaks are hatched."
        yield Picture("Gantt chart", Markup(gantt_html(used)), caption)
    if (course := result.details.course) and (result.status == "stopped" or course[-1][0] > _LONG_RUN_SECONDS):
        from solver.report.pictures.charts import gap

        caption = "The answer lies between the best that had been found and the proven bound."
        unit = "objective" if result.task in ("optimize", "diagnose") else "log10"
        yield _picture("How the gap closed", caption, gap, course, sum((result.seconds or {}).values()), unit)
    if model and model.circuit and (result.suspects or result.fault_probabilities or any(result.diagnoses or ())):
        from solver.report.pictures.circuit import circuit

        caption = (
            "The leading suspects and the signals nearest to them, flowing from left to right. The deeper a gate's "
            "shade, the more it is suspected. A red border marks an output that fails, orange a gate of the first "
            "diagnosis, and blue the best probe. A dotted wire passes through gates that are not drawn."
        )
        yield _picture("The circuit around the suspects", caption, circuit, result, model.circuit)


def _tradeoff_pictures(result: Result) -> Iterator[Picture]:
    if not result.tradeoff:
        return
    from solver.report.pictures.charts import tradeoff

    caption = "What each bound of --space would cost. Plain cycle-cutset conditioning is exponential in the cutset."
    yield _picture("Time against space", caption, tradeoff, result.tradeoff)


def _plan_pictures(result: Result) -> Iterator[Picture]:
    if clusters := result.details.clusters:
        from solver.report.pictures.charts import histograms
        from solver.report.pictures.join_tree import join_tree

        caption = (
            f"{counted(len(clusters), 'cluster')}. A circle gives a cluster's variables, and is more orange the more "
            "it costs; a blue number is a separator's size. In a large tree only the costliest clusters are drawn, and "
            "+n counts those that are folded away."
        )
        yield _picture("Join tree", caption, join_tree, clusters)
        yield _picture("Sizes", "", histograms, clusters)
