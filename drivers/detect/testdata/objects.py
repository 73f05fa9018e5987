"""Prints a line of JSON for each picture: what a reference makes of it. Usage: faces|pose|masks MODEL PICTURE..."""

import json
import sys
from typing import Any

import cv2
import numpy as np
import onnxruntime

CONF = 0.3
Found = list[dict[str, Any]]


def clipped(box: Any, width: int, height: int) -> dict[str, float]:
    left, right = np.clip([box[0], box[0] + box[2]], 0, width).tolist()
    top, bottom = np.clip([box[1], box[1] + box[3]], 0, height).tolist()
    return {"Left": left, "Top": top, "Width": right - left, "Height": bottom - top}


def faces(model: str, picture: Any) -> Found:
    """OpenCV's FaceDetectorYN, on the picture at the size that Frameloom chooses. Its score is the root of ours."""
    height, width = picture.shape[:2]
    scale = min(384 / min(width, height), 640 / max(width, height))
    size = round(width * scale), round(height * scale)
    _, rows = cv2.FaceDetectorYN.create(model, "", size, CONF**0.5, 0.3).detect(cv2.resize(picture, size))
    return [
        {
            "Score": float(row[14]) ** 2,
            "Box": clipped(row[:4] / scale, width, height),
            "Points": [{"X": x, "Y": y} for x, y in (row[4:14] / scale).reshape(5, 2).tolist()],
        }
        for row in ([] if rows is None else rows)
    ]


def yolo(task: str, model: str, picture: Any) -> Found:
    """Post-processing for a model that ignores its input, and a picture that is wider than high."""
    session = onnxruntime.InferenceSession(model)
    shape = session.get_inputs()[0].shape
    outputs = session.run(None, {"images": np.zeros(shape, np.float32)})
    height, width = picture.shape[:2]
    scale = shape[3] / width
    pad = np.array([0, (shape[2] - height * scale) / 2])
    rows, count = outputs[0][0].T, 51 if task == "pose" else 32
    scores, classes = rows[:, 4:-count].max(1), rows[:, 4:-count].argmax(1)
    boxes = np.hstack([rows[:, :2] - rows[:, 2:4] / 2 - pad, rows[:, 2:4]]) / scale
    found = []
    for i in cv2.dnn.NMSBoxesBatched(boxes.tolist(), scores.tolist(), classes.tolist(), CONF, 0.45):
        one: dict[str, Any] = {"Class": int(classes[i]), "Score": float(scores[i])}
        one["Box"] = clipped(boxes[i], width, height)
        if task == "pose":
            joints = rows[i, -count:].reshape(17, 3)
            joints[:, :2] = (joints[:, :2] - pad) / scale
            one["Points"] = [{"X": x, "Y": y, "Score": score} for x, y, score in joints.tolist()]
        else:
            logits = np.tensordot(rows[i, -count:], outputs[1][0], 1)
            top = round(pad[1] / scale)
            inside = cv2.resize(logits, (width, width))[top : top + height] > 0
            y, x = np.ogrid[:height, :width]
            left, upper, across, down = boxes[i] - [0.5, 0.5, 0, 0]
            inside &= (x >= left) & (x < left + across) & (y >= upper) & (y < upper + down)
            one["Pixels"] = np.flatnonzero(inside).tolist()
        found.append(one)
    return found


def main(task: str, model: str, *paths: str) -> None:
    cv2.setNumThreads(1)
    for path in paths:
        picture = cv2.imread(path)
        print(json.dumps(faces(model, picture) if task == "faces" else yolo(task, model, picture)))


if __name__ == "__main__":
    main(*sys.argv[1:])
