"""Detects people and embeds each with OSNet, against the same job in Python with a process for each core."""

import argparse
import json
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import peer  # first, since it sets what the libraries read when they load

# isort: split
import cv2
import numpy as np
from harness import DATA, MODEL, ROOT, Command, camera_clip, cores, ffmpeg, prepare, row, run, table

EMBEDDER = DATA / "models/osnet_x0_25_msmt17.onnx"
MEAN, STD = (np.array(v, np.float32).reshape(3, 1, 1) for v in ([123.675, 116.28, 103.53], [58.395, 57.12, 57.375]))

GRAPH = """
params: {source: {}}
nodes:
  camera: {unit: video_source, with: {url: "${source}"}}
  decode: {unit: decode}
  find: {unit: detect, with: {model: "MODEL", classes: [person]}}
  looks: {unit: embed, with: {model: "EMBEDDER"}}
  lines: {unit: jsonl, with: {path: "-"}}
  TRACK
edges: [decode -> looks, camera -> decode -> CHAIN -> looks -> lines]
"""


def peer_work(source: str, engine: str) -> None:
    cv2.setNumThreads(1)
    detect, embed = peer.load(str(MODEL), "openvino", True), peer.load(str(EMBEDDER), engine, True)
    tensor = np.full((1, 3, peer.SIDE, peer.SIDE), 114, np.float32)
    for number, frame in peer.frames(source, True, 0, 0):
        height, width = frame.shape[:2]
        ratio = peer.SIDE / width
        small = cv2.resize(frame, (peer.SIDE, int(height * ratio)))
        tensor[0, :, : small.shape[0]] = small.transpose(2, 0, 1)
        found = peer.objects(detect(tensor)[0], ratio, width, height, 0.3)
        if people := [one for one in found if one["class"] == 0 and min(one["box"][2:]) >= 1]:
            crops = [frame[int(y) : int(y + h), int(x) : int(x + w)] for x, y, w, h in (one["box"] for one in people)]
            batch: peer.Array = cv2.dnn.blobFromImages(crops, size=(128, 256), swapRB=True)
            batch -= MEAN
            batch /= STD
            for person, values in zip(people, embed(batch), strict=True):
                person["embedding"] = (values / np.linalg.norm(values)).tolist()
        os.write(1, json.dumps({"source": source, "frame": number, "objects": people}).encode() + b"\n")


def ours(work: Path, clips: list[Path], tracked: bool) -> Command:
    text = GRAPH.replace("MODEL", str(MODEL)).replace("EMBEDDER", str(EMBEDDER))
    text = text.replace("CHAIN", "find -> track" if tracked else "find")
    graph = work / f"{tracked}.yaml"
    graph.write_text(text.replace("TRACK", "track: {unit: track}" if tracked else ""))
    return [ROOT / "bin/frameloom", "run", "--quiet", graph, *(f"--set=source={clip}" for clip in clips)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peer", nargs="+", help=argparse.SUPPRESS)  # an engine, then clips
    args = parser.parse_args()
    if args.peer:
        engine, *sources = args.peer
        with multiprocessing.get_context("fork").Pool(len(sources)) as pool:
            pool.starmap(peer_work, [(source, engine) for source in sources])
        return
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        prepare(work)
        camera = camera_clip(work)
        cut = ["-frames:v", str(args.frames), "-c", "copy"]
        clips = [ffmpeg(work / f"{n}.mp4", "-i", camera, *cut) for n in range(cores())]
        jobs: dict[str, Command] = {
            "Python, OSNet on ONNX Runtime": [sys.executable, __file__, "--peer", "onnxruntime", *clips],
            "Python, OSNet on OpenVINO": [sys.executable, __file__, "--peer", "openvino", *clips],
            "Frameloom, every person on every frame": ours(work, clips, tracked=False),
            "Frameloom, remembered for each track (less work)": ours(work, clips, tracked=True),
        }
        run(ours(work, clips, tracked=False))  # earns the shortcuts, and chooses an engine
        rounds = [[run(command).rate for command in jobs.values()] for _ in range(args.rounds)]
        rates = np.median(rounds, axis=0)
        table("Job", "Frames/s", "Times the faster Python")
        for name, rate in zip(jobs, rates, strict=True):
            row(name, float(rate), f"{rate / max(rates[:2]):.2f}")


if __name__ == "__main__":
    main()
