"""Two ways of doing one job, timed in turn."""

import ctypes
import gc
import re
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Side:
    run: Callable[[], Any]
    times: float = 1.0
    """How many runs make up the job, where the whole would take too long."""
    self_timed: bool = False
    """Whether `run` returns (seconds, answer), as it does for another process."""


@dataclass(frozen=True)
class Job:
    name: str
    peer_name: str
    target: float
    """The least ratio of the peer's time to ours."""
    ours: Callable[[], Any]
    peer: Side
    agree: Callable[[Any, Any], bool]
    repeats: int = 5


def _status(field: str) -> float:
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def peak_memory(run: Callable[[], Any]) -> tuple[Any, float]:
    """The answer, and how many MiB the process grew by at most. Linux only."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _status("VmRSS")
    return run(), _status("VmHWM") - before


def seconds(run: Callable[[], Any]) -> float:
    """One run's time; for a quick job, the median of a tenth of a second of runs."""
    times: list[float] = []
    while sum(times) < 0.1:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


HEADER = (
    "| job | peer | ours | peer's | ratio (range) | target | MiB, ours / peer's |\n"
    + "|---" * 7
    + "|"
)


def compare(job: Job) -> str:
    """A row of the table. The first run of each side warms it up and gives its answer."""
    peer = job.peer
    job.ours()
    (answer, memory), (other, peer_memory) = peak_memory(job.ours), peak_memory(peer.run)
    if not job.agree(answer, other[1] if peer.self_timed else other):
        raise AssertionError(f"{job.name}: the answers differ")
    pairs = [
        (seconds(job.ours), (peer.run()[0] if peer.self_timed else seconds(peer.run)) * peer.times)
        for _ in range(job.repeats)
    ]
    ratios = [theirs / ours for ours, theirs in pairs]
    ratio, (ours, theirs) = (
        statistics.median(ratios),
        map(statistics.median, zip(*pairs, strict=True)),
    )
    spread = f"{short(ratio)}× ({short(min(ratios))}–{short(max(ratios))})"
    target = f"{short(job.target)}×" + ("" if ratio >= job.target else " **missed**")
    memories = "" if peer.self_timed else f"{memory:.0f} / {peer_memory:.0f}"
    cells = (job.name, job.peer_name, duration(ours), duration(theirs), spread, target, memories)
    return f"| {' | '.join(cells)} |"


def short(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def duration(time_taken: float) -> str:
    return f"{short(time_taken)} s" if time_taken >= 1 else f"{short(time_taken * 1000)} ms"
