"""Tiled YOLOX detection in Python, a process a core: the peer for speed and the reference for accuracy.

It runs the whole frame and each tile, and drops a box that lies mostly in a better one, as sliced inference usually does.
"""

import argparse
import functools
import json
import os
from typing import Any

import peer  # first: it sets what the libraries read as they load

# isort: split
import cv2
import numpy as np

OVERLAP = 0.2
MOSTLY = 0.5


def spans(length: int, count: int) -> list[tuple[int, int]]:
    size = int(np.ceil(length / (count - (count - 1) * OVERLAP)))
    return [(int(start), size) for start in np.linspace(0, length - size, count)]


def merge(found: list[dict[str, Any]]) -> list[dict[str, Any]]:
    found = sorted(found, key=lambda each: -each["score"])
    boxes, kinds = np.array([each["box"] for each in found]).reshape(-1, 4), np.array([each["class"] for each in found])
    near, far, sizes = boxes[:, :2], boxes[:, :2] + boxes[:, 2:], boxes[:, 2:].prod(1)
    shared = (np.minimum(far[:, None], far) - np.maximum(near[:, None], near)).clip(0).prod(2)
    same = (shared > MOSTLY * np.minimum(sizes[:, None], sizes)) & (kinds[:, None] == kinds)
    kept: list[int] = []
    for i in range(len(found)):
        if not same[i, kept].any():
            kept.append(i)
    return [found[i] for i in kept]


def analyse(args: argparse.Namespace, sources: list[str]) -> None:
    cv2.setNumThreads(1)
    model = peer.load(args.model, args.engine, tuned=True)
    tensor = np.empty((1, 3, peer.SIDE, peer.SIDE), np.float32)
    columns, rows = map(int, args.tiles.split("x"))
    for source in sources:
        for number, frame in peer.frames(source, True, 0, 0):
            height, width = frame.shape[:2]
            tiles = [(x, y) for y in spans(height, rows) for x in spans(width, columns)]
            found = []
            for (left, wide), (top, high) in [((0, width), (0, height)), *tiles]:
                ratio = peer.SIDE / max(wide, high)
                size = int(wide * ratio + 1e-6), int(high * ratio + 1e-6)
                small = cv2.resize(frame[top : top + high, left : left + wide], size)
                tensor.fill(114)
                tensor[0, :, : size[1], : size[0]] = small.transpose(2, 0, 1)
                for each in peer.objects(model(tensor)[0], ratio, wide, high, args.conf):
                    each["box"][0] += left
                    each["box"][1] += top
                    found.append(each)
            os.write(1, json.dumps({"source": source, "frame": number, "objects": merge(found)}).encode() + b"\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--model", required=True)
    parser.add_argument("--tiles", required=True, help="columns by rows, such as 3x2")
    parser.add_argument("--conf", type=float, default=0.3)
    parser.add_argument("--engine", choices=["onnxruntime", "openvino"], default="onnxruntime")
    args = parser.parse_args()
    peer.on_every_core(functools.partial(analyse, args), args.sources)


if __name__ == "__main__":
    main()
