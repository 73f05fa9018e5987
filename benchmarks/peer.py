"""YOLOX detection in Python with OpenCV: the peer for speed and the reference for accuracy.

Prints the same JSON Lines as `frameloom detect`, less the labels and times.
"""

import argparse
import json
import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

# Both runtimes report to their makers unless these are set before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["OPENCV_LOG_LEVEL"] = "ERROR"
os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "rtsp_transport;tcp|probesize;32|analyzeduration;0|fpsprobesize;0"
if "--usual" not in sys.argv:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2
import numpy as np
from numpy.typing import NDArray

SIDE = 416
STRIDES = (8, 16, 32)

Array = NDArray[Any]
Model = Callable[[Array], Array]


def grid(width: int, height: int) -> Array:
    """Each cell's column, row and size."""
    return np.array([(x, y, s) for s in STRIDES for y in range(height // s) for x in range(width // s)], np.float32)


SQUARE = grid(SIDE, SIDE)


def load(path: str, engine: str, tuned: bool, shape: list[int] | None = None) -> Model:
    if engine.startswith("openvino"):
        import openvino

        settings: dict[str, Any] = (
            {"INFERENCE_NUM_THREADS": 1, "NUM_STREAMS": 1, "ENABLE_CPU_PINNING": False} if tuned else {}
        )
        if engine == "openvino-f32":  # otherwise it takes bf16 where the CPU has that
            settings["INFERENCE_PRECISION_HINT"] = "f32"
        core = openvino.Core()
        model = core.read_model(path)
        if shape:
            model.reshape(shape)
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        return lambda tensor: request.infer([tensor], share_inputs=True, share_outputs=True)[0]

    import onnxruntime

    options = onnxruntime.SessionOptions()
    if tuned:
        options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda tensor: session.run(None, {name: tensor})[0]


def frames(path: str, tuned: bool, fps: float, source_fps: float) -> Iterator[tuple[int, Array]]:
    if path.endswith(".jpg"):
        picture = cv2.imread(path)
        assert picture is not None, path
        yield 0, picture
        return
    capture = cv2.VideoCapture(path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1] if tuned else [])
    step = max(1, round((source_fps or capture.get(cv2.CAP_PROP_FPS)) / fps)) if fps else 1
    number, frame = 0, None
    while capture.grab():
        if number % step == 0:
            _, frame = capture.retrieve(frame)
            yield number, frame
        number += 1


def objects(
    output: Array, ratio: float, width: int, height: int, conf: float, cells: Array = SQUARE
) -> list[dict[str, Any]]:
    (likely,) = np.nonzero(output[:, 4] >= conf)
    rows, places, strides = output[likely], cells[likely, :2], cells[likely, 2:]
    classes, scores = rows[:, 5:].argmax(1), rows[:, 4] * rows[:, 5:].max(1)
    sizes = np.exp(rows[:, 2:4]) * strides / ratio
    corners = (rows[:, :2] + places) * strides / ratio - sizes / 2
    kept = cv2.dnn.NMSBoxesBatched(np.hstack([corners, sizes]).tolist(), scores.tolist(), classes.tolist(), conf, 0.45)
    near, far = corners.clip(0, (width, height)), (corners + sizes).clip(0, (width, height))
    boxes = np.hstack([near, far - near]).round(1).tolist()
    return [{"class": int(classes[i]), "score": round(float(scores[i]), 3), "box": boxes[i]} for i in kept]


def work(args: argparse.Namespace, sources: list[str]) -> None:
    tuned = not args.usual
    if tuned:
        cv2.setNumThreads(1)
    model = load(args.model, args.engine, tuned)
    if not sources[0].startswith("rtsp://"):
        analyse(args, model, sources)
        return
    # Reading, decoding and the model all let go of the interpreter's lock.
    threads = [threading.Thread(target=analyse, args=(args, model, [camera])) for camera in sources]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def analyse(args: argparse.Namespace, model: Model, sources: list[str]) -> None:
    tuned = not args.usual
    tensor = np.empty((1, 3, SIDE, SIDE), np.float32)
    for source in sources:
        tensor.fill(114)
        for number, frame in frames(source, tuned, args.fps, args.source_fps):
            height, width = frame.shape[:2]
            ratio = min(SIDE / width, SIDE / height)
            small = cv2.resize(frame, (int(width * ratio + 1e-6), int(height * ratio + 1e-6)))
            tensor[0, :, : small.shape[0], : small.shape[1]] = small.transpose(2, 0, 1)
            found = objects(model(tensor)[0], ratio, width, height, args.conf)
            line = {"source": source, "frame": number, "width": width, "height": height, "objects": found}
            os.write(1, json.dumps(line).encode() + b"\n")


def on_every_core(work: Callable[[list[str]], None], sources: list[str]) -> None:
    count = min(len(sources), len(os.sched_getaffinity(0)))
    if count == 1:
        work(sources)
        return
    fork = multiprocessing.get_context("fork")
    workers = [fork.Process(target=work, args=(sources[i::count],)) for i in range(count)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    sys.exit(any(worker.exitcode for worker in workers))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--model", required=True)
    parser.add_argument("--conf", type=float, default=0.3)
    parser.add_argument("--fps", type=float, default=0)
    parser.add_argument("--source-fps", type=float, default=0, help="for cameras, whose rate OpenCV misjudges")
    parser.add_argument("--engine", choices=["onnxruntime", "openvino", "openvino-f32"], default="onnxruntime")
    parser.add_argument("--usual", action="store_true", help="one loop, and every library's default threads")
    args = parser.parse_args()
    if args.usual:
        work(args, args.sources)
    else:
        on_every_core(partial(work, args), args.sources)


if __name__ == "__main__":
    main()
