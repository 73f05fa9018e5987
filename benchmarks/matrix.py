"""Every feature and way in, on inputs that nothing was tuned to: small, and ten times as large, beside the fastest peer."""

import argparse
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from harness import (
    DATA,
    DETECT,
    MODEL,
    MODEL_PEER,
    PEER,
    ROOT,
    Command,
    copies,
    cores,
    ffmpeg,
    judged,
    prepare,
    row,
    run,
    table,
)

ENGINES = ("onnxruntime", "openvino")
GROWTH = 11  # the most that ten times the work may take, with a tenth for noise
SCENE = DATA / "video/shop-1080p-hevc.mp4"
X264 = ("-preset", "veryfast")

Job = Callable[[list[Path]], float]  # the seconds that some sources take


@dataclass
class Case:
    name: str
    sources: Callable[[int], list[Path]]  # for 1 and for 10
    ours: Job
    peers: Sequence[Job]


def command(*words: str | Path) -> Job:
    return lambda sources: run([*words, *sources]).seconds


def on_both_engines(*words: str | Path) -> list[Job]:
    return [command(*words, "--engine", engine) for engine in ENGINES]


def graph(work: Path, *edges: str, **nodes: object) -> Command:
    """Writes a graph that ends in standard output, and returns the command that runs it."""
    path = Path(tempfile.mkdtemp(dir=work)) / "graph.yaml"
    usual = {
        "camera": {"unit": "video_source", "with": {"url": "${source}"}},
        "decode": {"unit": "decode"},
        "find": {"unit": "detect", "with": {"model": str(MODEL)}},
        "out": {"unit": "jsonl"},
    }
    used = {name: (usual | nodes)[name] for name in " -> ".join(edges).split(" -> ")}
    path.write_text(json.dumps({"params": {"source": {}} if "camera" in used else {}, "nodes": used, "edges": edges}))
    return [DETECT[0], "run", "--quiet", path]


def with_sources(words: Command) -> Job:
    return lambda sources: run([*words, *(f"--set=source={source}" for source in sources)]).seconds


def clip(
    work: Path, *options: str, frames: int = 30, streams: int = 0, of: Path = SCENE
) -> Callable[[int], list[Path]]:
    """Encodes a clip at first use. The large one is the same, ten times over."""
    folder = Path(tempfile.mkdtemp(dir=work))

    def sources(times: int) -> list[Path]:
        if not (once := folder / "once.mkv").exists():
            ffmpeg(once, "-i", of, "-an", "-frames:v", str(frames), *options)
        looped = ffmpeg(folder / f"{times}.mkv", "-stream_loop", str(times - 1), "-i", once, "-c", "copy")
        return copies(looped, streams or cores(), work)

    return sources


def pictures(work: Path, count: int) -> Callable[[int], list[Path]]:
    folder = Path(tempfile.mkdtemp(dir=work))
    all_of_them = sorted((DATA / "coco/images").iterdir())

    def sources(times: int) -> list[Path]:
        links = [folder / f"{times}-{i}.jpg" for i in range(count * times)]
        for i, link in enumerate(links):
            link.symlink_to(all_of_them[i % len(all_of_them)])
        return links

    return sources


def posting(server: Callable[[int], Command]) -> Job:
    """Times posting pictures from two clients a core to a server that is already up."""

    def job(sources: list[Path]) -> float:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]

        def post(picture: Path) -> None:
            connection = HTTPConnection("127.0.0.1", port)
            connection.request("POST", "/", picture.read_bytes())
            answer = connection.getresponse()
            assert answer.status == 200 and answer.read()

        with subprocess.Popen(server(port), start_new_session=True) as process:
            try:
                while process.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
                    time.sleep(0.1)
                with ThreadPoolExecutor(2 * cores()) as clients:
                    list(clients.map(post, sources[:20]))
                    start = time.perf_counter()
                    list(clients.map(post, sources))
                    return time.perf_counter() - start
            finally:
                os.killpg(process.pid, signal.SIGTERM)

    return job


def inputs(work: Path) -> Iterator[Case]:
    ours, python = command(*DETECT), on_both_engines(*PEER)
    pyav = on_both_engines(*MODEL_PEER, "yolox", "--pyav", "--model", MODEL)
    yield Case("1 picture", pictures(work, 1), ours, python)
    yield Case("500 pictures", pictures(work, 500), ours, python)
    yield Case("320x240", clip(work, "-s", "320x240", *X264), ours, python)
    yield Case("4K", clip(work, "-s", "3840x2160", *X264, frames=10), ours, pyav)
    yield Case("portrait", clip(work, "-vf", "crop=608:1080", *X264), ours, python)
    yield Case("HEVC", clip(work, "-c", "copy"), ours, pyav)
    yield Case("MJPEG", clip(work, "-c:v", "mjpeg", "-q:v", "5", frames=15), ours, pyav)
    yield Case("AV1", clip(work, "-c:v", "libsvtav1", "-preset", "11"), ours, pyav)
    yield Case("10-bit H.264", clip(work, "-pix_fmt", "yuv420p10le", *X264), ours, pyav)
    yield Case("1 stream", clip(work, *X264, streams=1), ours, on_both_engines(*PEER, "--usual"))
    yield Case("64 streams of 640x360", clip(work, "-s", "640x360", *X264, frames=2, streams=64), ours, python)


def models(work: Path) -> Iterator[Case]:
    for job, name, frames in [
        ("yolov5", "yolov5n", 8),
        ("yolov8", "yolov8n_int8", 3),
        ("yunet", "yunet_n_dynamic", 20),
    ]:
        model = DATA / f"models/{name}.onnx"
        ours = command(*DETECT, "--model", model)
        ours(clip(work, *X264, frames=100, streams=1)(1))  # earns the shortcuts
        # YuNet runs in OpenCV, and Python's OpenVINO cannot read this export of YOLOv5.
        peers = on_both_engines(*MODEL_PEER, job, "--model", model)[: 2 if job == "yolov8" else 1]
        yield Case(name, clip(work, *X264, frames=frames), ours, peers)
    model, video = DATA / "models/deeplab_v3_257.onnx", clip(work, *X264, frames=10)
    for precision, options, engines in [
        ("32 bits", {}, ["onnxruntime", "openvino-f32"]),
        ("bf16", {"engine": "openvino", "precision": "bf16"}, ["openvino"]),
    ]:
        parts = {"unit": "segment", "with": {"model": str(model), **options}}
        ours = with_sources(graph(work, "camera -> decode -> parts -> out", parts=parts))
        peers = [command(*MODEL_PEER, "deeplab", "--model", model, "--engine", engine) for engine in engines]
        yield Case(f"deeplab_v3_257, both in {precision}", video, ours, peers)


def ways(work: Path) -> Iterator[Case]:
    video, python = clip(work, *X264), on_both_engines(*PEER)
    (work / "tall.py").write_text("def tall(objects):\n    return [o for o in objects if o.box.height > 50]\n")
    tall = {"unit": "python", "with": {"file": str(work / "tall.py"), "function": "tall", "python": sys.executable}}
    yield Case("command", video, command(*DETECT), python)
    yield Case("graph file", video, with_sources(graph(work, "camera -> decode -> find -> out")), python)
    yield Case("Python unit", video, with_sources(graph(work, "camera -> decode -> find -> t -> out", t=tall)), python)
    go: Command = ["env", f"FRAMELOOM_MODEL={MODEL}"]
    yield Case("Go API, a custom unit", video, command(*go, ROOT / "bin/tall"), python)
    yield Case("Go API, fed 50 pictures", pictures(work, 50), command(*go, ROOT / "bin/embed"), python)

    def ours(port: int) -> Command:
        request = {"unit": "http_request", "with": {"listen": f":{port}"}}
        nodes = {"request": request, "picture": {"unit": "decode_picture"}, "reply": {"unit": "http_reply"}}
        return graph(work, "request -> picture -> find -> reply", **nodes)

    def theirs(engine: str) -> Job:
        return posting(lambda port: [*MODEL_PEER, "yolox", "--model", MODEL, "--engine", engine, "--port", str(port)])

    yield Case("HTTP, 50 pictures", pictures(work, 50), posting(ours), [theirs(engine) for engine in ENGINES])


def features(work: Path) -> Iterator[Case]:
    """The first three are beside Python that only detects, which is less work. counting.py has a peer for video."""
    video, python = clip(work, *X264), on_both_engines(*PEER)

    def detect(*flags: str) -> Job:
        def job(sources: list[Path]) -> float:
            folder = tempfile.mkdtemp(dir=work)
            return run([*DETECT, *(flag.replace("DIR", folder) for flag in flags), *sources]).seconds

        return job

    line = ("--line", "0.5,0 0.5,1", "--zone", "0,0 1,0 1,0.6 0,0.6")
    yield Case("tracks, rules and events", video, detect(*line, "--events", "DIR/"), python)
    yield Case("the same, with snapshots and clips", video, detect(*line, "--record", "DIR/"), python)
    yield Case("motion gate", video, detect("--motion"), python)
    yield Case("annotated video", clip(work, *X264, frames=15), detect("--track", "--video", "DIR/"), [])
    tiles = on_both_engines(sys.executable, ROOT / "benchmarks/tiles_peer.py", "--model", MODEL, "--tiles", "3x2")
    yield Case("3x2 tiles", clip(work, *X264, frames=6), detect("--tiles", "3x2"), tiles)
    looks = {"unit": "embed", "with": {"model": str(DATA / "models/osnet_x0_25_msmt17.onnx"), "classes": "person"}}
    peers = [command(sys.executable, ROOT / "benchmarks/embed_peer.py", engine) for engine in ENGINES]
    for name, middle in [("OSNet on every person", "find"), ("the same, remembered for each track", "find -> track")]:
        edges = f"camera -> decode -> {middle} -> looks -> out", "decode -> looks"
        cascade = graph(work, *edges, looks=looks, track={"unit": "track"})
        yield Case(name, clip(work, *X264, frames=15), with_sources(cascade), peers)


def measure(case: Case, rounds: int) -> None:
    cells, ours_took = [], []
    for times in (1, 10):
        sources = case.sources(times)
        if times == 1:
            case.ours(sources)  # fills the caches
        # The least of several runs, in turn, is the one that the machine's neighbours disturbed least.
        runs = [[job(sources) for job in (case.ours, *case.peers)] for _ in range(rounds)]
        ours, *peers = (min(each) for each in zip(*runs, strict=True))
        ours_took.append(ours)
        ratio = min(peers, default=0) / ours
        cells += [f"{ours:.2f}", judged(f"{ratio:.2f}x", ratio >= 1) if peers else ""]
    growth = ours_took[1] / ours_took[0]
    row(case.name, *cells, judged(f"{growth:.1f}x", growth <= GROWTH))


def main() -> None:
    groups = {group.__name__: group for group in (inputs, models, ways, features)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=list(groups), help="default: all")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--only", default="", help="rows with this in their name")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        prepare(work)
        os.environ["SVT_LOG"] = "1"
        # Earns the shortcuts for each shape of picture, as use would.
        for crop in ("1920:1080", "1440:1080", "1080:1080", "810:1080", "608:1080"):
            run([*DETECT, *clip(work, "-vf", f"crop={crop},scale=-2:540", *X264, frames=150, streams=1)(1)])
        for name in args.tables or groups:
            table(name.title(), "Seconds", "Against Python", "Ten times the size, s", "Against Python", "Growth")
            for case in groups[name](work):
                if args.only in case.name:
                    measure(case, args.rounds)


if __name__ == "__main__":
    main()
