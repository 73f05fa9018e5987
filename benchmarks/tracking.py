"""The tracker beside those of the `trackers` package, on the same detections. Exits with 1 if a target is missed."""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import supervision
import trackers
from harness import DATA, DETECT, MODEL, ROOT, judged, prepare, row, run, table
from trackeval.datasets import MotChallenge2DBox
from trackeval.metrics import HOTA, Identity

CONF = 0.3
WHOLE_PIPELINE_HOTA = 58
TIMES_AS_FAST = 10
PEDESTRIANS = DATA / "video/pedestrians.avi"

# A frame's boxes, a row each: left, top, width, height, and then a score or a track.
Boxes = Any
PEERS: dict[str, Callable[..., Any]] = {
    "SORT": trackers.SORTTracker,
    "ByteTrack": trackers.ByteTrackTracker,
    "OC-SORT": trackers.OCSORTTracker,
    "BoT-SORT": partial(trackers.BoTSORTTracker, enable_cmc=False),  # the cameras stand still
    "C-BIoU": trackers.CBIoUTracker,
}


class Clip(NamedTuple):
    fps: float
    size: tuple[int, int]
    found: list[Boxes]
    truth: list[Boxes]

    def stepped(self, step: int) -> "Clip":
        return Clip(self.fps / abs(step), self.size, self.found[::step], self.truth[::step])


class Scores(NamedTuple):
    hota: float
    idf1: float

    def __str__(self) -> str:
        return f"{self.hota:.1f}, {self.idf1:.1f}"


def read_mot(lines: Iterable[str] | Iterable[bytes], last_column: int, frames: int = 0) -> list[Boxes]:
    rows = np.loadtxt(lines, delimiter=",")
    return [rows[rows[:, 0] == n + 1][:, [2, 3, 4, 5, last_column]] for n in range(frames or int(rows[:, 0].max()))]


def read_json(lines: Iterable[bytes], last_column: str) -> list[Boxes]:
    return [np.reshape([[*o["box"], o[last_column]] for o in json.loads(line)["objects"]], (-1, 5)) for line in lines]


def labelled(name: str, fps: float, size: tuple[int, int]) -> Clip:
    found, truth = ((DATA / "mot" / name / file).read_text().splitlines() for file in ("det.txt", "gt.txt"))
    return Clip(fps, size, read_mot(found, 6), read_mot(truth, 1))


def detections(model: Path) -> list[Boxes]:
    lines = run([*DETECT, "--model", model, "--classes=person", "--conf=0.1", PEDESTRIANS]).lines
    return read_json(lines, "score")


def example(graph: str, **settings: object) -> list[bytes]:
    flags = [f"--set={name}={value}" for name, value in (settings | {"source": PEDESTRIANS, "model": MODEL}).items()]
    return run([ROOT / "bin/frameloom", "run", "--quiet", ROOT / "examples" / graph, *flags]).lines


def replay(clip: Clip, *flags: str) -> bytes:
    def objects(boxes: Boxes) -> list[dict[str, object]]:
        return [
            {"Box": dict(zip(("Left", "Top", "Width", "Height"), box, strict=True)), "Score": score}
            for *box, score in sorted(boxes.tolist(), key=lambda box: -box[4])
        ]

    frames = (
        {"Seconds": n / clip.fps, "Width": clip.size[0], "Height": clip.size[1]}
        | {"List": objects(boxes[boxes[:, 4] >= CONF]), "Weak": objects(boxes[boxes[:, 4] < CONF])}
        for n, boxes in enumerate(clip.found)
    )
    return subprocess.check_output([ROOT / "bin/replay", *flags], input="\n".join(map(json.dumps, frames)).encode())


def peer(name: str, clip: Clip, fps: float) -> tuple[list[Boxes], float]:
    """Returns its tracks, and the seconds that a frame took, without the conversions."""
    inputs = [
        supervision.Detections(supervision.xywh_to_xyxy(b[:, :4]), confidence=b[:, 4], class_id=np.zeros(len(b), int))
        for b in clip.found
    ]
    tracker = PEERS[name](frame_rate=fps)
    start = time.perf_counter()
    results = [tracker.update(found) for found in inputs]
    seconds = (time.perf_counter() - start) / len(inputs)
    return [np.c_[supervision.xyxy_to_xywh(r.xyxy), r.tracker_id][r.tracker_id >= 0] for r in results], seconds


def score(truth: list[Boxes], tracks: list[Boxes]) -> Scores:
    data: dict[str, object] = {
        "similarity_scores": [
            MotChallenge2DBox._calculate_box_ious(a[:, :4], b[:, :4]) for a, b in zip(truth, tracks, strict=True)
        ]
    }
    for side, frames in (("gt", truth), ("tracker", tracks)):
        every = np.concatenate(frames)[:, 4]
        ids = np.unique(every)
        data[f"{side}_ids"] = [np.searchsorted(ids, boxes[:, 4]) for boxes in frames]
        data[f"num_{side}_ids"], data[f"num_{side}_dets"] = len(ids), len(every)
    identity = Identity({"PRINT_CONFIG": False})
    return Scores(100 * HOTA().eval_sequence(data)["HOTA"].mean(), 100 * identity.eval_sequence(data)["IDF1"])


def accuracy() -> bool:
    pets, campus = labelled("PETS09-S2L1", 7, (768, 576)), labelled("TUD-Campus", 25, (640, 480))
    clips = {
        "PETS09, det.txt": pets,
        "TUD-Campus, det.txt": campus,
        "pedestrians, YOLOX-nano": pets._replace(fps=10, found=detections(MODEL)),
    }
    targets = list(clips)
    clips["pedestrians, YOLOv5n"] = pets._replace(fps=10, found=detections(DATA / "models/yolov5n.onnx"))
    for name, clip in list(clips.items()):
        clips |= {f"{name}, backwards": clip.stepped(-1), f"{name}, every second frame": clip.stepped(2)}
    met = True
    table("HOTA, IDF1", "track", *PEERS)
    for name, clip in clips.items():
        ours = score(clip.truth, read_mot(replay(clip).splitlines(), 1, len(clip.truth)))
        # A peer has the better of its default frame rate and the clip's.
        theirs = [max(score(clip.truth, peer(p, clip, fps)[0]) for fps in (30, clip.fps)) for p in PEERS]
        ahead = all(ours.hota > other.hota and ours.idf1 > other.idf1 for other in theirs)
        met &= ahead or name not in targets
        row(name, judged(str(ours), ahead), *map(str, theirs))

    table("detect and track, pedestrians", "HOTA, IDF1")
    for every in (1, 2, 3, 5):
        lines = example("track.yaml", classes="person", every=every)
        columns = ("frame", "left", "top", "width", "height", "track")
        rows = np.array([[float(cells[c]) for c in columns] for cells in csv.DictReader(map(bytes.decode, lines))])
        ours = score(pets.truth, [rows[rows[:, 0] == n, 1:] for n in range(len(pets.truth))])
        enough = every > 1 or ours.hota >= WHOLE_PIPELINE_HOTA
        met &= enough
        row(f"every: {every}", judged(str(ours), enough))
    lines = example("reid.yaml", embedder=DATA / "models/osnet_x0_25_msmt17.onnx")
    row("with OSNet's embeddings", str(score(pets.truth, read_json(lines, "track"))))
    return met


def crowd(objects: int, frames: int) -> Clip:
    """People who walk about a 4K picture, with a detector's noise and misses."""
    random, size = np.random.default_rng(objects), np.array([3840, 2160])
    start, speed = random.random((objects, 2)) * size, random.normal(0, 1.5, (objects, 2))
    found = []
    for n in range(frames):
        corner = 0.95 * np.abs((start + speed * n + size) % (2 * size) - size)
        boxes = np.c_[corner, np.tile([32, 80], (objects, 1))] + random.normal(0, 1.5, (objects, 4))
        found.append(np.c_[boxes, random.uniform(0.72, 0.99, objects)][random.random(objects) > 0.03])
    return Clip(25, (size[0].item(), size[1].item()), found, [])


def speed(boxes: int, rounds: int) -> bool:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    met = True
    table("Objects a frame, one core", "track, on the engine, µs a frame", *PEERS, "times the fastest")
    for objects in (10, 100, 1000):
        clip = crowd(objects, max(5, boxes // objects))
        times = [[float(replay(clip, "-time")), *(peer(p, clip, clip.fps)[1] for p in PEERS)] for _ in range(rounds)]
        ours, *theirs = (1e6 * statistics.median(column) for column in zip(*times, strict=True))
        ratio = min(theirs) / ours
        met &= ratio >= TIMES_AS_FAST
        row(objects, f"{ours:.1f}", *theirs, judged(f"{ratio:.0f}", ratio >= TIMES_AS_FAST))
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", choices=["accuracy", "speed"])
    parser.add_argument("--boxes", type=int, default=50_000, help="in each timed clip")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        prepare(Path(work))
        met = [args.only == "speed" or accuracy(), args.only == "accuracy" or speed(args.boxes, args.rounds)]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
