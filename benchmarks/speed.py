"""Speed and memory of `frameloom detect` beside its peers in the same run, as Markdown tables."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

from harness import (
    DATA,
    DETECT,
    MODEL,
    PEER,
    ROOT,
    Command,
    Run,
    camera_clip,
    cores,
    ffmpeg,
    has_bf16,
    judged,
    prepare,
    row,
    run,
    table,
)

MANY_STREAMS, ONE_STREAM = (2.0, 3.0) if has_bf16() else (1.5, 2.3)
OF_THE_FLOOR = 0.9
MEGABYTES_A_STREAM = 30
FLAT = 1.2


def copies(clip: Path, count: int, work: Path) -> list[Path]:
    folder = Path(tempfile.mkdtemp(dir=work))
    links = [folder / f"{i}{clip.suffix}" for i in range(count)]
    for link in links:
        link.symlink_to(clip)
    return links


def in_turn(rounds: int, *contestants: Callable[[], Run]) -> list[Run]:
    """Alternates them, so that all meet the same noise, and returns the median run of each."""
    runs = zip(*[[contestant() for contestant in contestants] for _ in range(rounds)], strict=True)
    return [sorted(each, key=lambda r: r.seconds)[rounds // 2] for each in runs]


def of(*command: str | Path) -> Callable[[], Run]:
    return lambda: run(command)


def against_python(clips: dict[str, Path], work: Path, rounds: int) -> None:
    table("Clip", "Streams", "Frameloom, frames/s", "Python, frames/s", "Ratio", "Target")
    for streams in (1, 2, 8):
        for name, clip in clips.items():
            sources = copies(clip, streams, work)
            usual, target = (["--usual"], ONE_STREAM) if streams == 1 else ([], MANY_STREAMS)
            ours, theirs = in_turn(rounds, of(*DETECT, *sources), of(*PEER, *usual, *sources))
            assert len(ours.lines) == len(theirs.lines)
            ratio = ours.rate / theirs.rate
            row(name, streams, ours.rate, theirs.rate, f"{ratio:.2f}x", judged(f"{target}x", ratio >= target))


def against_floor(clips: dict[str, Path], work: Path, rounds: int) -> None:
    table(
        "Clip, a stream a core",
        "Decode + model, ms",
        "Floor",
        "Less start-up",
        "Of the floor",
        "First run",
        "`--exact`",
        "Python, OpenVINO",
    )
    for name, clip in clips.items():
        sources = copies(clip, cores(), work)
        one_frame = ffmpeg(work / "one.mp4", "-i", clip, "-an", "-frames:v", "1", "-c", "copy")
        floors = [json.loads(subprocess.check_output([ROOT / "bin/floor", MODEL, clip])) for _ in range(rounds)]
        decode, model = (median(floor[part] for floor in floors) for part in ("decode", "model"))
        detect: Command = [*DETECT, *sources]
        whole, start_up, first, exact, openvino = in_turn(
            rounds,
            of(*detect),
            of(*DETECT, one_frame),
            lambda: run(detect, cache=Path(tempfile.mkdtemp(dir=work))),  # noqa: B023
            of(*detect, "--exact"),
            of(*PEER, "--engine", "openvino", *sources),
        )
        floor, steady = 1000 * cores() / (decode + model), len(whole.lines) / (whole.seconds - start_up.seconds)
        share = judged(f"{steady / floor:.0%}", steady / floor >= OF_THE_FLOOR)
        row(name, f"{decode:.2f} + {model:.2f}", floor, steady, share, first.rate, exact.rate, openvino.rate)


def all_at_once(sources: list[Path], work: Path) -> Run:
    graph = subprocess.check_output([*DETECT, *sources, "--print-graph"], text=True)
    (work / "graph.yaml").write_text(graph.replace("url:", f"at_once: {len(sources)}, url:"))
    return run([DETECT[0], "run", "--quiet", work / "graph.yaml"])


def memory(clips: dict[str, Path], work: Path) -> None:
    table("Peak memory and latency", "Measured", "Target")
    for name, clip in clips.items():
        few, many = (all_at_once(copies(clip, count, work), work).megabytes for count in (2, 8))
        each = (many - few) / 6
        row(
            f"each further stream held open, {name}",
            f"{each:.0f} MB",
            judged(f"{MEGABYTES_A_STREAM} MB", each <= MEGABYTES_A_STREAM),
        )
    camera = clips["camera"]
    long = ffmpeg(work / "long.mp4", "-stream_loop", "9", "-i", camera, "-c", "copy")
    short = ffmpeg(work / "short.mp4", "-i", camera, "-frames:v", "3", "-c", "copy")
    for what, sources in {
        "a clip, and one ten times as long": [camera, long],
        "a folder of 200 short clips, and of 2,000": [copies(short, count, work)[0].parent for count in (200, 2000)],
    }.items():
        small, large = (run([*DETECT, source]).megabytes for source in sources)
        row(what, f"{small:.0f} MB, {large:.0f} MB", judged("flat", large <= small * FLAT))
    cold, warm = run([*DETECT, camera], cache=work / "cold").first_result, run([*DETECT, camera]).first_result
    row("first result, on a first run and later", f"{cold:.2f} s, {warm:.2f} s", judged("1 s", max(cold, warm) <= 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=["python", "floor", "memory"], help="default: all")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        prepare(work)
        videos = DATA / "video"
        clips = {
            "camera": camera_clip(work),
            "highway": videos / "highway-1080p.mp4",
            "shop": videos / "shop-1080p-hevc.mp4",
        }
        run([*DETECT, clips["camera"]])  # earns the shortcuts
        if not args.tables or "python" in args.tables:
            against_python(clips, work, args.rounds)
        if not args.tables or "floor" in args.tables:
            against_floor(clips, work, args.rounds)
        if not args.tables or "memory" in args.tables:
            memory(clips, work)


if __name__ == "__main__":
    main()
