"""Prints, for each object in a file of results, the embedding that OpenCV and ONNX Runtime give its box.

Usage: reference.py MODEL RESULTS. It is the test's independent answer, one JSON list a line.
"""

import json
import math
import os
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads

import cv2
import numpy as np
import onnxruntime

MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def main(model: str, results: str) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    videos: dict[str, cv2.VideoCapture] = {}
    with open(results) as lines:
        for result in map(json.loads, lines):
            if result["source"] not in videos:
                videos[result["source"]] = cv2.VideoCapture(result["source"])
            _, frame = videos[result["source"]].read()
            for left, top, width, height in (found["box"] for found in result["objects"]):
                crop = frame[int(top) : math.ceil(top + height), int(left) : math.ceil(left + width), ::-1]
                pixels = ((cv2.resize(crop, (128, 256)) / 255 - MEAN) / STD).astype(np.float32)
                embedding = session.run(None, {session.get_inputs()[0].name: pixels.transpose(2, 0, 1)[None]})[0][0]
                print(json.dumps((embedding / np.linalg.norm(embedding)).tolist()))


if __name__ == "__main__":
    main(*sys.argv[1:])
