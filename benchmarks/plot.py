"""Bar charts as SVG. They lie on a card of their own, so they read the same on a dark page."""

from collections.abc import Container, Iterator, Mapping, Sequence
from html import escape
from statistics import median

Samples = Mapping[str, Sequence[float]]
WIDTH, LEFT, LONGEST, ROW, HEADING = 720, 170, 460, 22, 44
STYLE = """<style>
  text { font: 13px system-ui, sans-serif; fill: #1f2328; }
  .heading { font-size: 14px; font-weight: 600; }
  .name { text-anchor: end; }
  .card { fill: #fbfaf7; stroke: #d8d5cc; }
  .bar { fill: #a8b1ba; }
  .ours { fill: #ea7a3c; }
  path { stroke: #1f2328; }
</style>"""


def panel(heading: str, samples: Samples, top: int, ours: Container[str]) -> Iterator[str]:
    """A bar for each median, from zero, and a line from the lowest run to the highest."""
    scale = LONGEST / max(max(values) for values in samples.values())
    yield f'<text class="heading" x="20" y="{top + 30}">{escape(heading)}</text>'
    for row, name in enumerate(sorted(samples, key=lambda name: median(samples[name]))):
        values, y = samples[name], top + HEADING + row * ROW
        middle, low, high = median(values), LEFT + min(values) * scale, LEFT + max(values) * scale
        kind, figure = "ours" if name in ours else "bar", f"{middle:,.{int(middle < 100)}f}"
        yield f'<text class="name" x="{LEFT - 10}" y="{y + 12}">{escape(name)}</text>'
        yield f'<rect class="{kind}" x="{LEFT}" y="{y}" width="{middle * scale:.1f}" height="16"/>'
        yield f'<path d="M{low:.1f} {y + 8}H{high:.1f}"/>'
        yield f'<text x="{high + 8:.1f}" y="{y + 12}">{figure}</text>'


def plot(panels: Mapping[str, Samples], ours: Container[str]) -> str:
    parts: list[str] = []
    top = 0
    for heading, samples in panels.items():
        parts += panel(heading, samples, top, ours)
        top += HEADING + ROW * len(samples)
    height = top + 44
    legend = "Shorter is better. A bar is the median, and its line spans the runs."
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" role="img">',
        f"<title>{escape('; '.join(panels))}</title>",
        STYLE,
        f'<rect class="card" x="0.5" y="0.5" width="{WIDTH - 1}" height="{height - 1}" rx="12"/>',
        *parts,
        f'<text x="20" y="{top + 26}">{legend}</text>',
    ]
    return "\n".join([*lines, "</svg>\n"])
