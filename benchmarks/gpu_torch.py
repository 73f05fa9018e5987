"""The steps of benchmarks/gpu/tensors.go in PyTorch, set beside the figures that it wrote.

Each way of running them is timed, and the fastest counts. PyTorch is given its frames already stacked.
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

BATCH, WIDTH, HEIGHT, SIDE, SAMPLE_STEP = 32, 1920, 1080, 640, 997
MEAN, STD, PAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225), 114
TARGET = 2.0
Step = Callable[[], Any]


def plane(index: int, device: str) -> Any:
    shift = min(index, 1)
    x = torch.arange(WIDTH >> shift, device=device, dtype=torch.int32)
    y = torch.arange(HEIGHT >> shift, device=device, dtype=torch.int32).view(-1, 1)
    n = torch.arange(BATCH, device=device, dtype=torch.int32).view(-1, 1, 1, 1)
    return (28 + (((x + y) // 4 + 50 * index + n) % 400 - 200).abs()).to(torch.uint8)


def make_step(device: str, working: Any) -> Step:
    """Scales first, so that the other steps have the fewest pixels."""
    luma, chroma = plane(0, device), torch.cat([plane(1, device), plane(2, device)], 1)
    mean, std = (torch.tensor(values, device=device).view(1, 3, 1, 1) for values in (MEAN, STD))
    factor, offset = 1 / (255 * std), -mean / std
    size = (HEIGHT * SIDE // WIDTH, SIDE)
    margin = (SIDE - size[0]) // 2

    def step() -> Any:
        y = (functional.interpolate(luma.to(working), size, mode="bilinear") - 16) * (255 / 219)
        u, v = ((functional.interpolate(chroma.to(working), size, mode="bilinear") - 128) * (255 / 224)).split(1, 1)
        rgb = torch.cat([y + 1.5748 * v, y - 0.187324 * u - 0.468124 * v, y + 1.8556 * u], 1).clamp(0, 255)
        return torch.addcmul(offset, functional.pad(rgb, (0, 0, margin, margin), value=PAD), factor)

    return step


def as_graph(step: Step) -> Step:
    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = step()

    def replay() -> Any:
        graph.replay()
        return output

    return replay


def compiled(step: Step) -> Any:
    torch.compiler.reset()
    return torch.compile(step, mode="max-autotune-no-cudagraphs", fullgraph=True)


WAYS: dict[str, Callable[[Step], Step]] = {
    "eager": lambda step: step,
    "eager, as a CUDA graph": as_graph,
    "compiled": compiled,
    "compiled, as a CUDA graph": lambda step: as_graph(compiled(step)),
}


def measure(step: Step, device: str, rounds: int, samples: list[float]) -> float:
    """Returns the median time, once the result has been found to agree with ours."""
    got = step()[-1].flatten()[::SAMPLE_STEP].cpu()
    levels = float((got - torch.tensor(samples)).abs().max()) * 255 * max(STD)
    if not levels <= 2:
        raise ValueError(f"its result differs from Frameloom's by {levels:.1f} of 255")
    times = []
    for _ in range(rounds + 1):
        start = time.perf_counter()
        step()
        if device != "cpu":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def compare(name: str, ours: dict[str, Any], device: str, rounds: int) -> None:
    print(f"{name} beside PyTorch {torch.__version__} on {device}")
    if device != "cpu":
        torch.cuda.set_device(device)
    times = []
    for working in (torch.float32, torch.float16):
        step = make_step(device, working)
        for way, prepare in WAYS.items():
            try:
                times.append(measure(prepare(step), device, rounds, ours["samples"]))
                print(f"  {working}, {way}: {times[-1] * 1e3:.3f} ms")
            except Exception as error:  # noqa: BLE001 - compiling needs tools that a machine may lack
                print(f"  {working}, {way}: NOT TIMED: {str(error).strip()[:200]}")
    if not times:
        sys.exit("PyTorch could not run the steps")
    ratio = min(times) / ours["seconds"]
    complete = len(times) == 2 * len(WAYS)
    verdict = "MISSED" if ratio < TARGET else "met" if complete else "unproven, since some ways were not timed"
    print(f"  Frameloom: {ours['seconds'] * 1e3:.3f} ms, {ratio:.2f}x the fastest (target {TARGET:.0f}x: {verdict})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path, help="what the Go benchmark wrote with -json")
    parser.add_argument("--rounds", type=int, default=50)
    parser.add_argument("--cpu", action="store_true", help="try this script without a GPU; the ratio means nothing")
    args = parser.parse_args()
    figures = json.loads(args.figures.read_text())
    names = list(figures)[:1] if args.cpu else [name for name in figures if name.startswith("cuda:")]
    if not names or not (args.cpu or torch.cuda.is_available()):
        print("PyTorch was not timed: it has no CUDA GPU in common with the figures")
        return
    with torch.no_grad():
        for name in names:
            compare(name, figures[name], "cpu" if args.cpu else name, args.rounds)


if __name__ == "__main__":
    main()
