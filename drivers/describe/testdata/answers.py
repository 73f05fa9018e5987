"""The tests' independent answers: one JSON value a line, for each picture.

Usage: answers.py TASK MODEL BOX PICTURE..., where BOX is left,top,width,height or "whole".
"""

import json
import os
import sys
from collections.abc import Callable
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read when the libraries load

import numpy as np

Answer = Callable[[str, tuple[slice, slice]], Any]


def with_transformers(task: str, model: str) -> Answer:
    import torch
    import transformers
    from PIL import Image

    torch.set_num_threads(1)
    pipeline = transformers.pipeline(task, model=model, device="cpu")

    def answer(path: str, box: tuple[slice, slice]) -> Any:
        picture = Image.fromarray(np.asarray(Image.open(path).convert("RGB"))[box])
        return pipeline(picture, top_k=2) if task == "image-classification" else pipeline(picture, pool=True)[0]

    return answer


def with_opencv(task: str, model: str) -> Answer:
    import cv2
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)

    def run(pixels: Any) -> Any:
        return session.run(None, {session.get_inputs()[0].name: pixels.astype(np.float32)[None]})[0][0]

    def answer(path: str, box: tuple[slice, slice]) -> Any:
        picture = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
        assert picture is not None, path
        if task == "deeplab":
            return run(cv2.resize(picture[box], (257, 257)) / 127.5 - 1).argmax(-1).ravel().tolist()
        pixels = (cv2.resize(picture[box], (128, 256)) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        return run(pixels.transpose(2, 0, 1)).tolist()

    return answer


def main(task: str, model: str, box: str, *pictures: str) -> None:
    left, top, width, height = (0, 0, 1 << 20, 1 << 20) if box == "whole" else map(int, box.split(","))
    answer = with_opencv(task, model) if task in ("deeplab", "osnet") else with_transformers(task, model)
    for path in pictures:
        print(json.dumps(answer(path, (slice(top, top + height), slice(left, left + width)))))


if __name__ == "__main__":
    main(*sys.argv[1:])
