"""Detects people and embeds each with OSNet, with a process for each core. Usage: embed_peer.py ENGINE CLIP..."""

import json
import os
import sys
from functools import partial

import peer  # first, since it sets what the libraries read when they load

# isort: split
import cv2
import numpy as np
from harness import DATA, MODEL

EMBEDDER = DATA / "models/osnet_x0_25_msmt17.onnx"
MEAN, STD = (np.array(v, np.float32).reshape(3, 1, 1) for v in ([123.675, 116.28, 103.53], [58.395, 57.12, 57.375]))


def work(engine: str, sources: list[str]) -> None:
    cv2.setNumThreads(1)
    detect, embed = peer.load(str(MODEL), "openvino", True), peer.load(str(EMBEDDER), engine, True)
    tensor = np.full((1, 3, peer.SIDE, peer.SIDE), 114, np.float32)
    for source, number, frame in ((each, *read) for each in sources for read in peer.frames(each, True, 0, 0)):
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


if __name__ == "__main__":
    peer.on_every_core(partial(work, sys.argv[1]), sys.argv[2:])
