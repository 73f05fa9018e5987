"""What the motion gate saves and costs, and what tiles find beside a Python peer, as Markdown tables."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from accuracy import Box, ap50, boxes, coco_labels, matches, pedestrian_labels
from harness import (
    DATA,
    MODEL,
    ROOT,
    Command,
    camera_clip,
    copies,
    cores,
    ffmpeg,
    in_turn,
    judged,
    of,
    prepare,
    row,
    run,
    table,
)

MOST_COST = 0.03
# The mosaic is a 4K picture of this many frames of the pedestrians, each of this size.
ACROSS, DOWN, WIDTH, HEIGHT = 5, 4, 768, 540
GRID = "5x3"
PEER: Command = [sys.executable, ROOT / "benchmarks/tiles_peer.py", "--model", MODEL]


def detect(work: Path, sources: list[Path], **options: object) -> Command:
    nodes = {
        "camera": {"unit": "video_source", "with": {"url": [str(source) for source in sources]}},
        "decode": {"unit": "decode"},
        "find": {"unit": "detect", "with": {"model": str(MODEL), **options}},
        "out": {"unit": "jsonl"},
    }
    graph = Path(tempfile.mkdtemp(dir=work)) / "graph.yaml"
    graph.write_text(json.dumps({"nodes": nodes, "edges": ["camera -> decode -> find -> out"]}))
    return [ROOT / "bin/frameloom", "run", "--quiet", graph]


def gate(work: Path, rounds: int, frames: int) -> None:
    table("Clip, a stream a core", "Options", "Frames/s without", "With", "Ratio", "Target")
    cases: list[tuple[Path, dict[str, object], float]] = [
        (DATA / "video/room.mp4", {"motion": True}, 1),
        (camera := camera_clip(work), {"motion": True}, 1 - MOST_COST),
        (camera, {"every": 3}, 1),
    ]
    for clip, options, target in cases:
        part = ffmpeg(work / f"part-{clip.name}", "-i", clip, "-an", "-frames:v", str(frames), "-c", "copy")
        sources = copies(part, cores(), work)
        run(detect(work, sources))  # earns the shortcuts
        without, gated = in_turn(rounds, of(*detect(work, sources)), of(*detect(work, sources, **options)))
        assert len(without.lines) == len(gated.lines)
        ratio = gated.rate / without.rate
        row(clip.name, options, without.rate, gated.rate, f"{ratio:.3f}x", judged(f"{target}x", ratio >= target))


def mosaic(work: Path, frames: int) -> tuple[Path, list[Box]]:
    """Returns a 4K clip of small people, and its labels."""
    places = ACROSS * DOWN
    step = max(1, 795 // (frames * places))
    picture = rf"select=not(mod(n\,{step})),crop={WIDTH}:{HEIGHT}:0:0,tile={ACROSS}x{DOWN},setpts=N/10/TB"
    options = ["-vf", picture, "-r", "10", "-frames:v", str(frames), "-preset", "veryfast", "-crf", "18"]
    clip, labels = ffmpeg(work / "mosaic.mp4", "-i", DATA / "video/pedestrians.avi", *options), []
    for label in pedestrian_labels():
        picked, rest = divmod(int(label.picture.split()[1]), step)
        frame, place = divmod(picked, places)
        left, top, width, height = label.box
        if rest == 0 and frame < frames and top < HEIGHT:
            box = [left + place % ACROSS * WIDTH, top + place // ACROSS * HEIGHT, width, min(height, HEIGHT - top)]
            labels.append(Box(f"{clip.name} {frame}", 0, box))
    return clip, labels


def accuracy(work: Path, title: str, sources: list[Path], labels: list[Box], grids: list[str]) -> None:
    table(title, "AP50 at conf 0.05", "Recall at 0.3", "Precision at 0.3")
    commands = {f"tiles: {grid or 'none'}": detect(work, sources, conf=0.05, tiles=grid) for grid in ["", *grids]}
    commands[f"Python, {grids[0]}"] = [*PEER, "--conf", "0.05", "--tiles", grids[0], *sources]
    kinds = {label.kind for label in labels}
    for name, command in commands.items():
        found = boxes(command)
        hits = matches([box for box in found if box.score >= 0.3 and box.kind in kinds], labels, 0.5)
        recall, precision = sum(hits) / sum(not label.crowd for label in labels), sum(hits) / max(1, len(hits))
        row(name, *[f"{score:.3f}" for score in (ap50(found, labels), recall, precision)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=["gate", "accuracy"], help="default: all")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--frames", type=int, default=2000, help="the most of a clip")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        prepare(work)
        if not args.tables or "gate" in args.tables:
            gate(work, args.rounds, args.frames)
        if not args.tables or "accuracy" in args.tables:
            clip, labels = mosaic(work, min(args.frames, 6))
            accuracy(work, f"4K mosaic, {len(labels)} people", [clip], labels, [GRID, "auto", "8x5"])
            accuracy(
                work, "COCO, 50 pictures", sorted((DATA / "coco/images").iterdir()), coco_labels(), ["2x2", "auto"]
            )


if __name__ == "__main__":
    main()
