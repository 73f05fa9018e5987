"""Detects, tracks and counts people and writes annotated video, with supervision and ONNX Runtime.

Prints a line for each crossing. supervision leaves tracking to its makers' package `trackers`.
"""

import argparse
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from peer import SIDE, Array, frames, load, objects  # first, since it sets what the libraries read as they load

# isort: split
import av
import cv2
import numpy as np
import supervision as sv
from trackers import ByteTrackTracker

WEAK, CONF, PERSON = 0.1, 0.3, 0


@contextmanager
def writer(path: Path, info: sv.VideoInfo, codec: str, tuned: bool) -> Iterator[Callable[[Array], None]]:
    """h264 is what video_file writes by default. mp4v, supervision's own default, is quicker and plays in no browser."""
    if codec == "mp4v":
        with sv.VideoSink(str(path), info) as sink:
            yield sink.write_frame
        return
    with av.open(path, "w") as file:
        video = file.add_stream("libx264", round(info.fps), {"preset": "superfast", "crf": "23", "bf": "0"})
        video.cctx.width, video.cctx.height = info.resolution_wh
        video.cctx.thread_type, video.cctx.thread_count = "FRAME", 1 if tuned else 0

        def write(frame: Array) -> None:
            planes = cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420)  # quicker than leaving it to FFmpeg
            file.mux(video.encode(av.VideoFrame.from_numpy_buffer(planes, "yuv420p")))

        yield write
        file.mux(video.encode())


def people(output: Array, ratio: float, info: sv.VideoInfo) -> sv.Detections:
    found = [o for o in objects(output, ratio, info.width, info.height, WEAK) if o["class"] == PERSON]
    return sv.Detections(
        sv.xywh_to_xyxy(np.array([o["box"] for o in found]).reshape(-1, 4)),
        confidence=np.array([o["score"] for o in found]),
        class_id=np.full(len(found), PERSON),
    )


def count(args: argparse.Namespace, source: str) -> None:
    tuned, info = not args.usual, sv.VideoInfo.from_video_path(source)
    if tuned:
        cv2.setNumThreads(1)
    model = load(args.model, "onnxruntime", tuned)
    ends, corners = (
        (np.array([point.split(",") for point in text.split()], float) * info.resolution_wh).astype(int)
        for text in (args.line, args.zone)
    )
    line = sv.LineZone(sv.Point(*ends[0]), sv.Point(*ends[1]), [sv.Position.BOTTOM_CENTER])
    zone = sv.PolygonZone(corners)
    tracker = ByteTrackTracker(frame_rate=info.fps, track_activation_threshold=CONF, high_conf_det_threshold=CONF)
    boxes, labels = sv.BoxAnnotator(color_lookup=sv.ColorLookup.TRACK), sv.LabelAnnotator()
    line_marks, zone_marks = sv.LineZoneAnnotator(), sv.PolygonZoneAnnotator(zone)
    tensor, ratio = np.full((1, 3, SIDE, SIDE), 114, np.float32), SIDE / max(info.resolution_wh)
    width, height = (int(side * ratio + 1e-6) for side in info.resolution_wh)
    with writer(args.output / Path(source).name, info, args.codec, tuned) as write:
        for _, frame in frames(source, tuned, 0, 0):
            tensor[0, :, :height, :width] = cv2.resize(frame, (width, height)).transpose(2, 0, 1)
            tracked = tracker.update(people(model(tensor)[0], ratio, info))
            tracked = tracked[tracked.tracker_id >= 0]
            os.write(1, b'{"kind":"cross"}\n' * int(np.sum(line.trigger(tracked))))
            zone.trigger(tracked)
            captions = [f"#{n} person {s:.2f}" for n, s in zip(tracked.tracker_id, tracked.confidence, strict=True)]
            frame = labels.annotate(boxes.annotate(frame, tracked), tracked, captions)
            write(zone_marks.annotate(line_marks.annotate(frame, line)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--model", required=True)
    parser.add_argument("--line", required=True)
    parser.add_argument("--zone", required=True)
    parser.add_argument("--output", type=Path, required=True, help="a folder")
    parser.add_argument("--codec", choices=["h264", "mp4v"], default="h264")
    parser.add_argument("--usual", action="store_true", help="every library's default threads")
    args = parser.parse_args()
    with ProcessPoolExecutor(min(len(args.sources), len(os.sched_getaffinity(0)))) as pool:
        list(pool.map(partial(count, args), args.sources))


if __name__ == "__main__":
    main()
