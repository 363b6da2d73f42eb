"""A schedule as a Gantt chart: a lane for each machine, and a load for each resource that tasks share."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, timedelta
from itertools import accumulate

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from solver.model.clock import Clock
from solver.report.families import split_name
from solver.report.pictures.canvas import BLUE, FAINT, INK, MUTED, PAGE_INCHES, RED, label, svg
from solver.report.schedule import BREAK, Resource, Task, common_clock

_TALL_LANES, _MOST_LANES, _MOST_LOADS = 15, 120, 8
_LETTERS_AN_INCH = 14  # of the figure, at the labels' size
_NARROW_INCHES = 4.4
_TINTS = [[0.35 + 0.65 * part for part in colormaps["tab20"](i % 20 + i // 20)[:3]] for i in range(0, 40, 2)]

Lane = tuple[str, Sequence[Task]]


def gantt_html(resources: list[Resource]) -> str:
    """The chart for a wide window and for a narrow one, where the first would be too small to read."""
    sizes = {"wide": PAGE_INCHES, "narrow": _NARROW_INCHES}
    charts = {name: svg(gantt, resources, inches) for name, inches in sizes.items()}
    # A browser draws no hatching whose pattern has the id of one in a hidden chart.
    return "".join(f'<div class="{name}">{_with_unique_ids(chart, name)}</div>' for name, chart in charts.items())


def _with_unique_ids(chart: str, name: str) -> str:
    return re.sub(r'(?:<pattern id="|style="fill: url\(#)h[0-9a-f]+', rf"\g<0>-{name}", chart)


def gantt(resources: list[Resource], inches: float) -> Figure:
    machines = [resource for resource in resources if resource.capacity is None]
    shared = [resource for resource in resources if resource.capacity is not None]
    drawn = {task.name for machine in machines for task in machine.tasks}
    others = {task[:3]: task for resource in shared for task in resource.tasks if task.name not in drawn}
    lanes: list[Lane] = [(machine.name, machine.tasks) for machine in machines]
    lanes += [(task.name, [task]) for task in sorted(others.values(), key=lambda task: task[1:3])]
    loads = shared[:_MOST_LOADS]
    heights = [min(len(lanes), _MOST_LANES) * (0.38 if len(lanes) <= _TALL_LANES else 0.2), *[0.7] * len(loads)]
    figure = Figure((inches, sum(heights) + 0.3 * len(loads) + 0.7))
    panels = figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    tasks = [task for resource in resources for task in resource.tasks]
    first, last = float(min(task.start for task in tasks)), float(max(task.end for task in tasks))
    _lanes(panels[0], lanes[:_MOST_LANES], (last - first) / (_LETTERS_AN_INCH * inches))
    for axes, resource in zip(panels[1:], loads):
        _load(axes, resource)
    if len(lanes) > _MOST_LANES or len(shared) > len(loads):
        panels[0].set_title(f"Only the first {_MOST_LANES} lanes and {_MOST_LOADS} loads are drawn", color=MUTED)
    ticks = round(1.2 * inches)
    if clock := common_clock(resources):
        _date_ticks(panels[-1], clock, first, last, ticks)
    else:
        panels[-1].set_xlabel("time")
        panels[-1].xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=last - first >= 4))
        panels[-1].xaxis.set_major_formatter("{x:,.12g}")
    panels[-1].set_xlim(first, last + (last - first) / 100)
    return figure


def _date_ticks(axes: Axes, clock: Clock, first: float, last: float, most: int) -> None:
    origin = clock.origin.replace(tzinfo=UTC)  # the axis shows the clock's own time, whatever its zone
    locator = AutoDateLocator(UTC, minticks=2, maxticks=most + 1)
    days = locator.tick_values(origin + first * clock.unit, origin + last * clock.unit)
    formatter = ConciseDateFormatter(locator, UTC)
    places = [(day - date2num(origin)) * (timedelta(days=1) / clock.unit) for day in days]
    axes.set_xticks(places, formatter.format_ticks(days))
    if clock.has_dates:
        start, end = ((origin + number * clock.unit).date() for number in (first, last))
        axes.set_xlabel(str(start) if start == end else f"{start} to {end}")


def _lanes(axes: Axes, lanes: list[Lane], letter: float) -> None:
    """`letter` is the time that one letter of a caption covers."""
    jobs: dict[str, int] = {}  # tasks that share a first index share a colour
    for y, (name, all_tasks) in enumerate(lanes):
        tasks = [task for task in all_tasks if task.name != BREAK]
        if breaks := [(float(task.start), float(task.end - task.start)) for task in all_tasks if task.name == BREAK]:
            axes.broken_barh(breaks, (y - 0.38, 0.76), facecolor=FAINT, edgecolor=MUTED, hatch="////", linewidth=0)
        captions = [split_name(task.name)[1] or task.name for task in tasks]
        colors = [_TINTS[jobs.setdefault(text.partition(",")[0], len(jobs)) % len(_TINTS)] for text in captions]
        spans = [(float(task.start), float(task.end - task.start)) for task in tasks]
        axes.broken_barh(spans, (y - 0.38, 0.76), facecolors=colors, edgecolor="white", linewidth=0.6)
        for task, text, (start, length) in zip(tasks, captions, spans):
            room = int(length / letter)
            if task.name == name:
                continue
            if room >= min(len(text), 6):
                axes.text(start + length / 2, y, label(text, room), ha="center", va="center_baseline", size=7.5)
            elif room >= 2 and len(text) <= 5 and len(lanes) <= _TALL_LANES:
                axes.text(start + length / 2, y, label(text), ha="center", va="center", size=7, rotation=90)
    axes.set_yticks(range(len(lanes)), [label(name, 30) for name, _ in lanes], color=INK)
    axes.set_ylim(len(lanes) - 0.4, -0.6)
    axes.grid(axis="x")


def _load(axes: Axes, resource: Resource) -> None:
    changes: Counter[float] = Counter()
    for task in resource.tasks:
        changes.update({float(task.start): task.demand, float(task.end): -task.demand})
    times = sorted(changes)
    levels = [float(level) for level in accumulate(changes[time] for time in times)]
    capacity = float(resource.capacity or 0)
    axes.stairs(levels[:-1], times, fill=True, color=BLUE, alpha=0.45)
    axes.axhline(capacity, color=RED, linewidth=0.9, linestyle="--")
    axes.set(title=f"{label(resource.name, 60)}: load and capacity", ylim=(0, capacity * 1.1), yticks=[0, capacity])
    axes.grid(axis="x")
