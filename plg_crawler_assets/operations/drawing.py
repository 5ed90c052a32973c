"""Drawing a chart: in characters for a terminal, and as a picture for Dagster's pages."""

from itertools import groupby, pairwise

from plg_crawler_assets.operations.charts import WIDTH, Chart

HEIGHT = 7  # lines
_STEP, _PLOT = 8, 96  # in pixels: a column's width, and the curve's height


def in_characters(chart: Chart) -> list[str]:
    steps = min(int(chart.bottom - chart.top), HEIGHT - 1) if chart.is_rank else HEIGHT - 1
    steps *= chart.top != chart.bottom
    levels = _levels(chart, steps)
    grid = [[" "] * WIDTH for _ in range(steps + 1)]
    for column, (before, level) in enumerate(pairwise([None, *levels])):
        if level is None:
            continue
        grid[level][column] = "─"
        if before is not None and before != level:
            upper, lower = sorted((before, level))
            ends = "┐└" if level > before else "┌┘"
            for line, mark in enumerate(ends[0] + "│" * (lower - upper - 1) + ends[1], upper):
                grid[line][column] = mark
    labels = {0: _label(chart.top), steps: _label(chart.bottom)}
    margin = max(map(len, labels.values()))
    lines = [f"{labels.get(n, ''):>{margin}} ┤{''.join(line)}" for n, line in enumerate(grid)]
    axis = "".join("x" if level is None else "─" for level in levels)
    start, end = _times(chart)
    lines += [f"{'':{margin}} └{axis}", f"{'':{margin}}  {start:{WIDTH - len(end)}}{end}"]
    lines += [f"{'':{margin}}  x: no data"] * (None in levels)
    return [line.rstrip() for line in lines]


def as_svg(chart: Chart) -> str:
    """It holds no shop's text, and is terse: Dagster folds Markdown of 1,000 characters or more."""
    is_flat, width = chart.top == chart.bottom, WIDTH * _STEP
    levels = _levels(chart, _PLOT, flat=_PLOT // 2)
    curve, gaps, x, joined = "", "", 0, False
    for level, columns in groupby(levels):
        length = len([*columns]) * _STEP
        if level is None:
            gaps += f"M{x} 0h{length}v{_PLOT + 16}H{x}"
        else:
            curve += f"V{level + 8}h{length}" if joined else f"M{x} {level + 8}h{length}"
        x, joined = x + length, level is not None
    ends = {_PLOT // 2: chart.top} if is_flat else {0: chart.top, _PLOT: chart.bottom}
    texts = [(width + 6, y + 12, _label(value)) for y, value in ends.items()]
    start, end = _times(chart)
    texts += [(0, _PLOT + 30, start), (width - 126, _PLOT + 30, end)]
    texts += [(width // 2 - 46, _PLOT + 30, "red: no data")] * bool(gaps)
    return (
        f"<svg xmlns='http://www.w3.org/2000/svg' width='{width + 80}' height='{_PLOT + 36}'"
        " style='font:12px sans-serif;background:white'>"
        + f"<path fill='pink' d='{gaps}'/>" * bool(gaps)
        + f"<path fill='none' stroke='blue' stroke-width='2' d='{curve}'/>"
        + "".join(f"<text x='{x}' y='{y}'>{text}</text>" for x, y, text in texts)
        + "</svg>"
    )


def _levels(chart: Chart, steps: int, flat: int = 0) -> list[int | None]:
    """For each column, how many steps it is from the top."""
    span = chart.bottom - chart.top
    return [
        None if value is None else round((value - chart.top) / span * steps) if span else flat
        for value in chart.values
    ]


def _label(value: float) -> str:
    return f"{value:,.12g}"


def _times(chart: Chart) -> tuple[str, str]:
    return f"{chart.start:%Y-%m-%d %H:%M}", f"{chart.end:%Y-%m-%d %H:%M} UTC"
