"""Saturated chains of pass-through nodes in GStreamer and MediaPipe. Each gives wall nanoseconds a hop."""

import os
import sys
import time
from pathlib import Path
from typing import Any

import mediapipe
from harness import run

GST_LAUNCH = Path(sys.prefix) / "bin/gst-launch-1.0"
# The user's own GStreamer keeps its list of plug-ins.
os.environ["GST_REGISTRY"] = str(Path(sys.prefix) / "gst-registry.bin")


def versions() -> str:
    return f"{run([GST_LAUNCH, '--version']).lines[1].decode().strip()}, MediaPipe {mediapipe.__version__}"


def gstreamer_hop(nodes: int, limit: int, items: int) -> float:
    """Start-up is taken out by subtracting a short run from one that is longer by the items."""

    def seconds(buffers: int) -> float:
        source = f"fakesrc num-buffers={buffers} sizetype=empty filltype=nothing silent=true"
        queue = f"queue max-size-buffers={limit} max-size-bytes=0 max-size-time=0 silent=true"
        sink = "fakesink sync=false async=false enable-last-sample=false silent=true"
        return run([GST_LAUNCH, "--no-position", *" ! ".join([source, *[queue] * nodes, sink]).split()]).seconds

    short = items // 5
    return (seconds(short + items) - seconds(short)) * 1e9 / (items * nodes)


def mediapipe_hop(nodes: int, threads: int, items: int) -> float:
    """Python feeds every packet before the clock starts, and no packet comes back to it."""
    graph = gated_chain(nodes, threads)
    start_and_feed(graph, items)
    start = time.perf_counter()
    graph.close_all_packet_sources()
    graph.wait_until_done()
    return (time.perf_counter() - start) * 1e9 / (items * nodes)


def gated_chain(nodes: int, threads: int) -> Any:
    """The first node also waits on a gate, which carries nothing: packets queue there until that is closed."""
    config = f'num_threads: {threads} max_queue_size: -1 input_stream: "s0" input_stream: "gate"'
    for i in range(nodes):
        gate = 'input_stream: "gate" output_stream: "unused"' if i == 0 else ""
        config += f' node {{calculator: "PassThroughCalculator" input_stream: "s{i}" output_stream: "s{i + 1}" {gate}}}'
    return mediapipe.CalculatorGraph(graph_config=config)


def start_and_feed(graph: Any, items: int) -> None:
    graph.start_run()
    packet = mediapipe.packet_creator.create_int(0)
    for timestamp in range(items):
        graph.add_packet_to_input_stream("s0", packet, timestamp)
    graph.wait_until_idle()


def check_the_gate(nodes: int, items: int = 1000) -> None:
    """A packet that passed early, or never, would make MediaPipe look faster than it is."""
    graph = gated_chain(nodes, threads=1)
    arrived: list[Any] = []
    graph.observe_output_stream(f"s{nodes}", lambda _, packet: arrived.append(packet))
    start_and_feed(graph, items)
    early = len(arrived)
    graph.close()
    if (early, len(arrived)) != (0, items):
        sys.exit(f"of {items} packets, {early} passed MediaPipe's gate early and {len(arrived)} arrived")
