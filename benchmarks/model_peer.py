"""Tuned Python for the jobs that peer.py does not do: other models, other codecs, and pictures over HTTP.

`borrowed` is YOLOX with Frameloom's own ideas: the fitted input, sampled from the decoder's YUV planes, on OpenVINO.
"""

import argparse
import json
import os
import socket
from collections.abc import Callable, Iterator
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

import peer  # first: it sets what the libraries read as they load

# isort: split
import cv2
import numpy as np
from peer import Array, Model

CONF, SIDE = 0.3, 640
Analyse = Callable[[Any], list[Any]]


def fit(frame: Array, tensor: Array, scale: float = 1) -> float:
    """Puts a picture in the corner of a tensor, and returns how much it has shrunk."""
    height, width = frame.shape[:2]
    ratio: float = min(tensor.shape[3] / width, tensor.shape[2] / height)
    small = cv2.resize(frame, (int(width * ratio + 1e-6), int(height * ratio + 1e-6))).transpose(2, 0, 1)
    np.multiply(
        small[::-1] if scale != 1 else small, np.float32(scale), tensor[0, :, : small.shape[1], : small.shape[2]]
    )
    return ratio


def suppress(centres: Array, sizes: Array, scores: Array, classes: Array) -> list[Any]:
    boxes = np.hstack([centres - sizes / 2, sizes]).tolist()
    kept = cv2.dnn.NMSBoxesBatched(boxes, scores.tolist(), classes.tolist(), CONF, 0.45)
    return [{"class": int(classes[i]), "score": float(scores[i]), "box": boxes[i]} for i in kept]


def yolox(model: Model) -> Analyse:
    tensor = np.empty((1, 3, peer.SIDE, peer.SIDE), np.float32)

    def analyse(frame: Array) -> list[Any]:
        tensor.fill(114)
        ratio = fit(frame, tensor)
        return peer.objects(model(tensor)[0], ratio, frame.shape[1], frame.shape[0], CONF)

    return analyse


def ultralytics(model: Model, objectness: bool) -> Analyse:
    tensor = np.full((1, 3, SIDE, SIDE), 114 / 255, np.float32)

    def analyse(frame: Array) -> list[Any]:
        ratio = fit(frame, tensor, 1 / 255)
        output = model(tensor)[0]
        if objectness:
            rows = output[output[:, 4] >= CONF].astype(np.float32)
            scores = rows[:, 5:] * rows[:, 4:5]
        else:
            rows = output.T[output[4:].max(0) >= CONF]
            scores = rows[:, 4:]
        return suppress(rows[:, :2] / ratio, rows[:, 2:4] / ratio, scores.max(1), scores.argmax(1))

    return analyse


def yunet(path: str) -> Analyse:
    finder = cv2.FaceDetectorYN.create(path, "", (SIDE, SIDE * 9 // 16), CONF)

    def analyse(frame: Array) -> list[Any]:
        faces = finder.detect(cv2.resize(frame, (SIDE, SIDE * 9 // 16)))[1]
        return [] if faces is None else list(faces.tolist())

    return analyse


def deeplab(model: Model) -> Analyse:
    def analyse(frame: Array) -> list[Any]:
        picture = cv2.cvtColor(cv2.resize(frame, (257, 257)), cv2.COLOR_BGR2RGB) * np.float32(1 / 127.5) - 1
        classes = model(picture[None])[0].argmax(2).astype(np.uint8)
        present = np.flatnonzero(np.bincount(classes.ravel()))
        return [cv2.boundingRect((classes == kind).view(np.uint8)) for kind in present if kind]

    return analyse


def borrowed(path: str) -> Analyse:
    """Takes PyAV's 16:9 frames of 8-bit 4:2:0."""
    width, height, padded = peer.SIDE, 234, 256
    model = peer.load(path, "openvino", True, shape=[1, 3, padded, width])
    tensor, grid = np.full((1, 3, padded, width), 114, np.float32), peer.grid(width, padded)
    small = np.empty(width * height * 3 // 2, np.uint8)
    luma, chroma = small[: width * height].reshape(height, width), small[width * height :].reshape(2, height // 2, -1)

    def analyse(frame: Any) -> list[Any]:
        for plane, target in zip(frame.planes, [luma, *chroma], strict=True):
            whole = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[:, : plane.width]
            cv2.resize(whole, target.shape[::-1], target)
        tensor[0, :, :height] = cv2.cvtColor(small.reshape(-1, width), cv2.COLOR_YUV2BGR_I420).transpose(2, 0, 1)
        return peer.objects(model(tensor)[0], width / frame.width, frame.width, frame.height, CONF, grid)

    return analyse


def open_job(args: argparse.Namespace) -> Analyse:
    cv2.setNumThreads(1)
    if args.job in ("borrowed", "yunet"):
        return {"borrowed": borrowed, "yunet": yunet}[args.job](args.model)
    jobs: dict[str, Callable[[Model], Analyse]] = {
        "yolox": yolox,
        "yolov5": partial(ultralytics, objectness=True),
        "yolov8": partial(ultralytics, objectness=False),
        "deeplab": deeplab,
    }
    return jobs[args.job](peer.load(args.model, args.engine, True))


def frames(args: argparse.Namespace, source: str) -> Iterator[Any]:
    if not args.pyav and args.job != "borrowed":
        yield from (frame for _, frame in peer.frames(source, True, 0, 0))
        return
    import av

    with av.open(source) as file:
        file.streams.video[0].cctx.thread_count = 1
        for frame in file.decode(video=0):
            if args.job == "borrowed":
                yield frame
            else:  # one pass converts and shrinks it
                yield frame.to_ndarray(format="bgr24", width=peer.SIDE, height=peer.SIDE * frame.height // frame.width)


def work(args: argparse.Namespace, sources: list[str]) -> None:
    analyse = open_job(args)
    for source in sources:
        for number, frame in enumerate(frames(args, source)):
            os.write(1, json.dumps({"source": source, "frame": number, "objects": analyse(frame)}).encode() + b"\n")


def serve(args: argparse.Namespace, listener: socket.socket, _: list[str]) -> None:
    analyse = open_job(args)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = np.frombuffer(self.rfile.read(int(self.headers["Content-Length"])), np.uint8)
            answer = json.dumps(analyse(cv2.imdecode(body, cv2.IMREAD_COLOR))).encode()
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(answer), answer))

    server = HTTPServer(listener.getsockname(), Handler, bind_and_activate=False)
    server.socket = listener
    server.serve_forever()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["yolox", "borrowed", "yolov5", "yolov8", "yunet", "deeplab"])
    parser.add_argument("sources", nargs="*")
    parser.add_argument("--model", required=True)
    parser.add_argument("--engine", choices=["onnxruntime", "openvino", "openvino-f32"], default="onnxruntime")
    parser.add_argument("--pyav", action="store_true", help="decode with PyAV instead of OpenCV")
    parser.add_argument("--port", type=int, help="answer pictures that are posted to this port of loopback")
    args = parser.parse_intermixed_args()
    if args.port:
        listener = socket.create_server(("127.0.0.1", args.port))
        peer.on_every_core(partial(serve, args, listener), [""] * len(os.sched_getaffinity(0)))
    else:
        peer.on_every_core(partial(work, args), args.sources)


if __name__ == "__main__":
    main()
