"""What counting adds to detection, and the whole job of counting and annotating beside supervision's, as Markdown tables."""

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path

from harness import (
    DETECT,
    MODEL,
    ROOT,
    Command,
    Run,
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

MOST_ADDED = 0.05
LEAST_RATIO = 2.0
LINE = "0.5,0 0.5,1"
ZONE = "0.25,0.4 0.6,0.35 0.65,0.9 0.2,0.9"
PEER: Command = [sys.executable, ROOT / "benchmarks/counting_peer.py", "--model", MODEL, "--line", LINE, "--zone", ZONE]

NODES = {
    "camera": {"unit": "video_source", "with": {"url": "${source}"}},
    "decode": {"unit": "decode"},
    "find": {"unit": "detect", "with": {"model": str(MODEL), "classes": "person"}},
    "track": {"unit": "track"},
    "rules": {"unit": "rules", "with": {"lines": f"line = {LINE}", "zones": f"zone = {ZONE}"}},
    "objects": {"unit": "jsonl", "with": {"path": "/dev/null"}},
    "out": {"unit": "jsonl", "with": {"path": "-"}},
    "draw": {"unit": "draw"},
    "video": {"unit": "video_file", "with": {"path": "videos/", "overwrite": True}},
}
FINDING = "camera -> decode -> find"
COUNTING = f"{FINDING} -> track -> rules -> out"


def graph(work: Path, name: str, sources: list[Path], *edges: str) -> Command:
    """Writes a graph of the nodes that some edges name, and returns the command that runs it."""
    nodes = {node: NODES[node] for node in re.findall(r"\w+", " ".join(edges))}
    path = Path(tempfile.mkdtemp(dir=work)) / f"{name}.yaml"
    path.write_text(json.dumps({"params": {"source": {}}, "nodes": nodes, "edges": edges}))
    return [DETECT[0], "run", "--quiet", path, *[f"--set=source={source}" for source in sources]]


def crossings(result: Run) -> int:
    return sum(json.loads(line)["kind"] == "cross" for line in result.lines)


def added(clip: Path, work: Path, rounds: int) -> None:
    table("Streams", "Detection, s", "With track, rules and events, s", "Added", "Target")
    for streams in sorted({1, cores()}):
        sources = copies(clip, streams, work)
        alone, counted = in_turn(
            rounds,
            of(*graph(work, "find", sources, f"{FINDING} -> out")),
            of(*graph(work, "count", sources, COUNTING, "find -> objects")),
        )
        assert crossings(counted) > 0
        share = counted.seconds / alone.seconds - 1
        target = judged(f"{MOST_ADDED:.0%}", share < MOST_ADDED)
        row(streams, f"{alone.seconds:.2f}", f"{counted.seconds:.2f}", f"{share:+.1%}", target)


def against_supervision(clip: Path, work: Path, rounds: int) -> None:
    table("Streams", "Frameloom, s", "supervision, s", "Ratio", "Target", "Ratio if it writes MPEG-4", "Crossings")
    for streams in sorted({1, cores()}):
        sources = copies(clip, streams, work)
        peer: Command = [*PEER, "--output", tempfile.mkdtemp(dir=work), *sources]
        # One stream may be quicker with or without the libraries' own threads, so the peer gets the better of the two.
        settings = [[], ["--usual"]] if streams == 1 else [[]]
        ours, *others = in_turn(
            rounds,
            of(
                *graph(work, "annotate", sources, COUNTING, "decode -> draw -> video", "track -> draw", "rules -> draw")
            ),
            *[of(*peer, "--codec", codec, *flags) for codec in ("h264", "mp4v") for flags in settings],
        )
        same, older = (min(r.seconds for r in part) for part in (others[: len(settings)], others[len(settings) :]))
        ratio = same / ours.seconds
        row(
            streams,
            f"{ours.seconds:.2f}",
            f"{same:.2f}",
            f"{ratio:.2f}x",
            judged(f"{LEAST_RATIO}x", ratio >= LEAST_RATIO),
            f"{older / ours.seconds:.2f}x",
            f"{crossings(ours)} and {crossings(others[0])}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=["added", "supervision"], help="default: both")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--frames", type=int, default=500, help="of the camera clip")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        prepare(work)
        clip = ffmpeg(work / "part.mp4", "-i", camera_clip(work), "-frames:v", str(args.frames), "-c", "copy")
        run(graph(work, "find", [clip], f"{FINDING} -> out"))  # earns the shortcuts
        if not args.tables or "added" in args.tables:
            added(clip, work, args.rounds)
        if not args.tables or "supervision" in args.tables:
            against_supervision(clip, work, args.rounds)


if __name__ == "__main__":
    main()
