"""The scheduler's cost for a hop from node to node, beside its peers in the same run, as Markdown tables."""

import argparse
import json
import statistics
import subprocess
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness import ROOT, cores, cpu_name, judged, row, table
from hop_peers import check_the_gate, gstreamer_hop, mediapipe_hop, versions

NODES, LIMIT, DEFAULT_LIMITS = 10, 200, 0
OF_GSTREAMER = 0.5
ALLOCATIONS = 0.001
CROSSING_MICROSECONDS = 10
SPREAD = 2.0

Figures = dict[str, float]
Contestant = Callable[[], Figures]
Results = dict[Hashable, Figures]


class Chain(NamedTuple):
    limit: int
    nodes: int = NODES
    streams: int = 1


LIMITS = {LIMIT: f"limit {LIMIT}", DEFAULT_LIMITS: "default limits"}
SCALES = {
    f"{what}, {name}": chains
    for limit, name in LIMITS.items()
    for what, chains in {
        "10, 100 and 1,000 nodes": [Chain(limit, nodes=nodes) for nodes in (10, 100, 1000)],
        "1, 30 and 1,000 streams": [Chain(limit, streams=streams) for streams in (1, 30, 1000)],
    }.items()
}


def go(program: Path, *flags: str, **values: int) -> Figures:
    command = [str(program), *flags, *[f"-{name}={value}" for name, value in values.items()]]
    figures: Figures = json.loads(subprocess.check_output(command))
    return figures


def peer(hop: Callable[..., float], *settings: int) -> Callable[..., Figures]:
    return lambda items: {"ns_per_hop": hop(NODES, *settings, items)}


def for_a_second(measure: Callable[..., Figures], nodes: int = NODES, streams: int = 1) -> Contestant:
    """Chooses the number of items by a short run, which also warms up. Every stream gets as many."""

    def items(hops: float) -> int:
        return max(1, round(hops / nodes / streams)) * streams

    # A difference of two short runs can come out at nothing.
    nanoseconds = max(measure(items=items(2e6))["ns_per_hop"], 10)
    return partial(measure, items=items(1e9 / nanoseconds))


def contestants(program: Path) -> dict[Hashable, Contestant]:
    everyone: dict[Hashable, Contestant] = {"gstreamer": for_a_second(peer(gstreamer_hop, LIMIT))}
    for chain in dict.fromkeys(chain for chains in SCALES.values() for chain in chains):
        everyone[chain] = for_a_second(partial(go, program, **chain._asdict()), chain.nodes, chain.streams)
    for threads in mediapipe_threads():
        everyone["mediapipe", threads] = for_a_second(peer(mediapipe_hop, threads))
    everyone["channels"] = for_a_second(partial(go, program, "-channels", nodes=NODES, limit=LIMIT))
    everyone["lone"] = partial(go, program, "-lone", nodes=NODES)
    return everyone


def mediapipe_threads() -> set[int]:
    """Which is fastest depends on the machine."""
    return {1, min(2, cores()), cores()}


def medians(everyone: Mapping[Hashable, Contestant], rounds: int) -> Results:
    """Each round runs every contestant, so that all meet the same noise."""
    runs = [{who: contestant() for who, contestant in everyone.items()} for _ in range(rounds)]
    return {
        who: {name: statistics.median(each[who][name] for each in runs) for name in figures}
        for who, figures in runs[0].items()
    }


def against_peers(results: Results) -> None:
    def line(name: str, who: Hashable, target: str = "") -> None:
        hop, allocations = results[who]["ns_per_hop"], results[who].get("allocs_per_hop")
        row(name, hop, f"{hop / gstreamer:.2f}x", "" if allocations is None else f"{allocations:.4f}", target)

    gstreamer, ours = results["gstreamer"]["ns_per_hop"], results[Chain(LIMIT)]
    fast = judged(f"at most {OF_GSTREAMER}x", ours["ns_per_hop"] <= OF_GSTREAMER * gstreamer)
    frugal = judged("no allocation", ours["allocs_per_hop"] < ALLOCATIONS)
    threads = min(mediapipe_threads(), key=lambda threads: results["mediapipe", threads]["ns_per_hop"])
    table(f"A saturated chain of {NODES} nodes", "A hop, ns", "Of GStreamer's", "Allocations a hop", "Target")
    line(f"Frameloom, limit {LIMIT}", Chain(LIMIT), f"{fast}, {frugal}")
    line("Frameloom, default limits", Chain(DEFAULT_LIMITS))
    line(f"GStreamer, queues of {LIMIT}", "gstreamer")
    line(f"MediaPipe, {threads} thread{'s' if threads > 1 else ''}", ("mediapipe", threads))
    line(f"Go channels of {LIMIT}", "channels")


def lone_buffer(figures: Figures) -> None:
    table(f"A lone buffer through {NODES} nodes", "Median, µs", "Target")
    target = judged(f"{CROSSING_MICROSECONDS} µs", figures["cross_us"] <= CROSSING_MICROSECONDS)
    row("from the first node to the sink", f"{figures['cross_us']:.1f}", target)
    row("from the host's feed, with the workers asleep", f"{figures['from_sleep_us']:.1f}", "")


def at_scale(results: Results) -> None:
    table("Frameloom with", "A hop, ns", "Slowest over fastest", "Target")
    for what, chains in SCALES.items():
        hops = [results[chain]["ns_per_hop"] for chain in chains]
        spread = max(hops) / min(hops)
        row(what, ", ".join(f"{hop:.0f}" for hop in hops), f"{spread:.2f}x", judged(f"{SPREAD}x", spread <= SPREAD))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--program", type=Path, default=ROOT / "bin/hops", help="a build of benchmarks/hops")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds takes 1 or more")
    print(f"CPU: {cpu_name()}, {cores()} cores; {versions()}", flush=True)
    check_the_gate(NODES)
    results = medians(contestants(args.program.resolve()), args.rounds)
    against_peers(results)
    lone_buffer(results["lone"])
    at_scale(results)


if __name__ == "__main__":
    main()
