"""Speed and memory of `frameloom detect` beside its peers in the same run, as Markdown tables."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from chart import chart
from harness import (
    DATA,
    DETECT,
    MODEL,
    MODEL_PEER,
    PEER,
    ROOT,
    Command,
    Run,
    camera_clip,
    copies,
    cores,
    ffmpeg,
    has_bf16,
    in_turn,
    judged,
    of,
    prepare,
    row,
    run,
    table,
)

WITHOUT_BF16 = 2.0
MANY_STREAMS, ONE_STREAM = (2.5, 3.0) if has_bf16() else (WITHOUT_BF16, 2.3)
OF_THE_FLOOR = 0.9
MEGABYTES_A_STREAM = 30
FLAT = 1.2


def first_run(work: Path, *command: str | Path) -> Callable[[], Run]:
    return lambda: run(command, cache=Path(tempfile.mkdtemp(dir=work)))


def against_python(clips: dict[str, Path], work: Path, rounds: int) -> None:
    table("Clip", "Streams", "Frameloom, frames/s", "Python, frames/s", "Ratio", "Target")
    for streams in (1, 8):
        for name, clip in clips.items():
            sources = copies(clip, streams, work)
            usual, target = (["--usual"], ONE_STREAM) if streams == 1 else ([], MANY_STREAMS)
            ours, theirs = in_turn(rounds, of(*DETECT, *sources), of(*PEER, *usual, *sources))
            assert len(ours.lines) == len(theirs.lines)
            ratio = ours.rate / theirs.rate
            row(name, streams, ours.rate, theirs.rate, f"{ratio:.2f}x", judged(f"{target}x", ratio >= target))


def against_others(clips: dict[str, Path], work: Path, rounds: int) -> dict[str, dict[str, float]]:
    contestants: dict[str, Command] = {
        "Frameloom": DETECT,
        "Python that borrows its ideas": [*MODEL_PEER, "borrowed", "--model", MODEL],
        "Python on OpenVINO": [*PEER, "--engine", "openvino"],
        "tuned Python": PEER,
    }
    table("Clip, a stream a core", *contestants, "Frameloom's first run", "`--exact`", "Against tuned Python")
    rates = {}
    for name, clip in clips.items():
        sources = copies(clip, cores(), work)
        jobs = [of(*command, *sources) for command in contestants.values()]
        runs = in_turn(rounds, *jobs, first_run(work, *DETECT, *sources), of(*DETECT, *sources, "--exact"))
        rates[name] = {who: each.rate for who, each in zip(contestants, runs, strict=False)}
        ratio = rates[name]["Frameloom"] / rates[name]["tuned Python"]
        row(name, *[each.rate for each in runs], judged(f"{ratio:.2f}x", ratio >= MANY_STREAMS))
    return rates


def with_avx2(clip: Path, work: Path, rounds: int) -> None:
    """Stands in for a CPU without AVX-512. Of Python's runtimes, only OpenVINO can be held to AVX2."""
    table("The model held to AVX2", "Frameloom, frames/s", "Python on OpenVINO", "Ratio", "Target")
    # Go's runtime warns that it does not know this feature, but golang.org/x/sys heeds it.
    held: Command = ["env", "GODEBUG=cpu.avx512bf16=off", "ONEDNN_MAX_CPU_ISA=AVX2"]
    sources = copies(clip, cores(), work)
    native = of(*held, *DETECT, "--engine", "native", *sources)
    native()  # earns the shortcut
    ours, theirs = in_turn(rounds, native, of(*held, *PEER, "--engine", "openvino-f32", *sources))
    ratio = ours.rate / theirs.rate
    row("camera", ours.rate, theirs.rate, f"{ratio:.2f}x", judged(f"{WITHOUT_BF16}x", ratio >= WITHOUT_BF16))


def against_floor(clips: dict[str, Path], work: Path, rounds: int) -> None:
    table("Clip, a stream a core", "Decode + model, ms", "Floor", "Less start-up", "Of the floor")
    for name, clip in clips.items():
        sources = copies(clip, cores(), work)
        one_frame = ffmpeg(work / "one.mp4", "-i", clip, "-an", "-frames:v", "1", "-c", "copy")
        # Each round measures the floor between two runs, since a shared machine's speed drifts.
        measured = []
        for _ in range(rounds):
            before, start_up = run([*DETECT, *sources]), run([*DETECT, one_frame])
            parts = json.loads(subprocess.check_output([ROOT / "bin/floor", MODEL, clip]))
            seconds = (before.seconds + run([*DETECT, *sources]).seconds) / 2 - start_up.seconds
            floor, steady = 1000 * cores() / (parts["decode"] + parts["model"]), len(before.lines) / seconds
            measured.append((steady / floor, f"{parts['decode']:.2f} + {parts['model']:.2f}", floor, steady))
        share, milliseconds, floor, steady = sorted(measured)[rounds // 2]
        row(name, milliseconds, floor, steady, judged(f"{share:.0%}", share >= OF_THE_FLOOR))


def sampled(clips: dict[str, Path], work: Path, rounds: int) -> None:
    table("Sampled, a stream a core", "Frameloom, s", "Tuned Python, s", "Ratio")
    for name, fps in (("camera", "1"), ("shop", "5")):
        job: Command = [*copies(clips[name], cores(), work), "--fps", fps]
        ours, theirs = in_turn(rounds, of(*DETECT, *job), of(*PEER, *job))
        cells = f"{ours.seconds:.2f}", f"{theirs.seconds:.2f}", f"{theirs.seconds / ours.seconds:.2f}x"
        row(f"{name}, `--fps {fps}`", *cells)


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
            f"{each:.1f} MB",
            judged(f"{MEGABYTES_A_STREAM} MB", each <= MEGABYTES_A_STREAM),
        )
    camera = clips["camera"]
    long = ffmpeg(work / "long.mp4", "-stream_loop", "9", "-i", camera, "-c", "copy")
    short = ffmpeg(work / "short.mp4", "-i", camera, "-frames:v", "3", "-c", "copy")
    for what, sources in {
        "a clip, and one ten times as long": [camera, long],
        "4 shop clips, and 12": [copies(clips["shop"], count, work)[0].parent for count in (4, 12)],
        "a folder of 200 short clips, and of 2,000": [copies(short, count, work)[0].parent for count in (200, 2000)],
    }.items():
        small, large = (run([*DETECT, source]).megabytes for source in sources)
        row(what, f"{small:.0f} MB, {large:.0f} MB", judged("flat", large <= small * FLAT))
    cold, warm = run([*DETECT, camera], cache=work / "cold").first_result, run([*DETECT, camera]).first_result
    row("first result, on a first run and later", f"{cold:.2f} s, {warm:.2f} s", judged("1 s", max(cold, warm) <= 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "tables", nargs="*", choices=["python", "others", "avx2", "floor", "sampled", "memory"], help="default: all"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="draws the table others, as SVG")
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
        run([*DETECT, clips["camera"], videos / "pedestrians.avi"])  # earns the shortcuts
        if not args.tables or "python" in args.tables:
            against_python(clips, work, args.rounds)
        if not args.tables or "others" in args.tables:
            rates = against_others(clips, work, args.rounds)
            if args.chart:
                args.chart.write_text(chart(f"Frames a second: YOLOX-nano on 1080p video, {cores()} cores", rates))
        if (not args.tables or "avx2" in args.tables) and has_bf16():
            with_avx2(clips["camera"], work, args.rounds)
        if not args.tables or "floor" in args.tables:
            against_floor(clips, work, args.rounds)
        if not args.tables or "sampled" in args.tables:
            sampled(clips, work, args.rounds)
        if not args.tables or "memory" in args.tables:
            memory(clips, work)


if __name__ == "__main__":
    main()
