"""The speed results as the manual gives them: each figure once, and every target beside it."""

from collections.abc import Iterator

from benchmarks.cache import CacheFigures
from benchmarks.contestants import CONTESTANTS
from benchmarks.page import PLOT, mib, ms, table, verdict
from benchmarks.results import (
    BARE_LIMITS,
    COMPUTED,
    MAX_REQUEST_BYTES,
    TITLES,
    Results,
    cache_targets,
    long_targets,
    peer_targets,
    skipped_peers,
    start_targets,
    tool_count,
)

_HEAD = ["Agent", "Round, ms (range)", "Launch, ms", "Peak memory, MiB", "First request, bytes"]


def blocks(results: Results, source: str) -> dict[str, str]:
    """The page's blocks, by name, for a run of every part."""
    assert results.cache
    runs = results.runs["bare"]
    own = [*peer_targets(results), *start_targets(results), *long_targets(results.long_runs)]
    parts = [
        f"These are the medians of {len(runs)} runs of {len(runs[0].rounds):,} rounds.",
        table(_HEAD, (_medians(results, name) for name in results.runs)),
        *skipped_peers(results),
        f"![The table above, as bars](assets/{PLOT.name})",
        table(
            ["Ratio to the bare loop", *(CONTESTANTS[name].label for name in BARE_LIMITS)],
            ([title, *_ratios(results, figure)] for figure, title in TITLES.items()),
        ),
        table(["s17", "Ratio", "Target", "Result"], own),
        _first_requests(results),
        source,
    ]
    return {"speed": "\n\n".join(parts), "cache": _cache(results.cache)}


def _medians(results: Results, name: str) -> list[str]:
    rounds = results.samples(name, "round")
    return [
        CONTESTANTS[name].label,
        f"{ms(results.median(name, 'round'))} ({ms(min(rounds))} to {ms(max(rounds))})",
        ms(results.median(name, "launch")),
        mib(results.median(name, "memory")),
        f"{results.median(name, 'request'):,.0f}",
    ]


def _ratios(results: Results, figure: str) -> Iterator[str]:
    for name, limits in BARE_LIMITS.items():
        ratio = results.ratio(name, figure)
        outcomes = (f"target {limit} {verdict(ratio <= limit)}" for limit in limits[figure])
        yield f"{ratio:.3f} ({', '.join(outcomes)})"


def _first_requests(results: Results) -> str:
    outcomes = []
    for name in BARE_LIMITS:
        outcome = verdict(results.median(name, "request") <= MAX_REQUEST_BYTES)
        agent = f"{CONTESTANTS[name].label} ({tool_count(results, name)} tools)"
        outcomes.append(f"{outcome} by {agent}")
    target = f"at most {MAX_REQUEST_BYTES:,} bytes"
    return f"The first request's target, {target}, is {' and '.join(outcomes)}."


def _cache(cache: CacheFigures) -> str:
    rows = ([title.removesuffix(f" {COMPUTED}"), *rest] for title, *rest in cache_targets(cache))
    return table([f"s17 {COMPUTED}", "Found", "Target", "Result"], rows)
