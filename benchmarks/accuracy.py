"""Accuracy of `frameloom detect` beside the Python reference. Exits with 1 if a bound is broken."""

import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import DATA, DETECT, PEER, Command, camera_clip, judged, prepare, row, run, table

AP_WITHIN = 0.01
FOUND = 0.99


class Box(NamedTuple):
    picture: str
    kind: int
    box: list[float]
    score: float = 1
    crowd: bool = False


def boxes(command: Command, cache: Path | None = None) -> list[Box]:
    lines = [json.loads(line) for line in run(command, cache).lines]
    return [
        Box(f"{Path(line['source']).name} {line['frame']}", found["class"], found["box"], found["score"])
        for line in lines
        for found in line["objects"]
    ]


def overlap(found: Box, other: Box) -> float:
    """IoU or, with a crowd, the share of the box that lies inside it."""
    a, b = found.box, other.box
    width, height = (max(0, min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i])) for i in (0, 1))
    shared = width * height
    return shared / max(1e-9, a[2] * a[3] + (0 if other.crowd else b[2] * b[3] - shared))


def matches(found: list[Box], others: list[Box], least: float) -> list[bool]:
    """Says, by falling score, whether each box has a match of its own. Those in a crowd are left out."""
    left = defaultdict(list)
    for other in others:
        left[other.picture, other.kind].append(other)
    hits = []
    for box in sorted(found, key=lambda box: -box.score):
        near = [other for other in left[box.picture, box.kind] if overlap(box, other) >= least]
        if single := [other for other in near if not other.crowd]:
            left[box.picture, box.kind].remove(max(single, key=lambda other: overlap(box, other)))
        if single or not near:
            hits.append(bool(single))
    return hits


def ap50(found: list[Box], labels: list[Box]) -> float:
    """COCO's measure: precision at 101 recalls, averaged over the labelled classes."""
    scores = []
    for kind in {label.kind for label in labels if not label.crowd}:
        hits = np.cumsum(matches([box for box in found if box.kind == kind], labels, 0.5))
        recall = hits / sum(label.kind == kind and not label.crowd for label in labels)
        precision = hits / np.arange(1, len(hits) + 1)
        scores.append(np.mean([precision[recall >= level].max(initial=0) for level in np.linspace(0, 1, 101)]))
    return float(np.mean(scores))


def pedestrian_labels() -> list[Box]:
    rows = np.loadtxt(DATA / "mot/PETS09-S2L1/gt.txt", delimiter=",", usecols=range(6))
    return [Box(f"pedestrians.avi {int(row[0]) - 1}", 0, list(row[2:])) for row in rows]


def coco_labels() -> list[Box]:
    coco = json.loads((DATA / "coco/instances.json").read_text())
    kinds = {category: i for i, category in enumerate(sorted(c["id"] for c in coco["categories"]))}
    names = {picture["id"]: f"{picture['file_name']} 0" for picture in coco["images"]}
    return [Box(names[a["image_id"]], kinds[a["category_id"]], a["bbox"], 1, a["iscrowd"]) for a in coco["annotations"]]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        prepare(work)
        camera, pedestrians = camera_clip(work), DATA / "video/pedestrians.avi"
        run([*DETECT, camera, pedestrians])  # earns the shortcuts for 16:9 and 4:3 pictures
        met = []
        table("AP50 at conf 0.05", "Python", "First run", "With shortcuts earned", "`--exact`", "Target")
        pictures = sorted((DATA / "coco/images").iterdir())
        sets = {"pedestrians": ([pedestrians], pedestrian_labels()), "COCO, 50 pictures": (pictures, coco_labels())}
        for name, (sources, labels) in sets.items():
            paths: list[tuple[Command, Path | None]]
            paths = [(PEER, None), (DETECT, work / name), (DETECT, None), ([*DETECT, "--exact"], None)]
            scores = [ap50(boxes([*command, "--conf", "0.05", *sources], cache), labels) for command, cache in paths]
            met.append(min(scores) >= scores[0] - AP_WITHIN)
            row(name, *[f"{score:.3f}" for score in scores], judged(f"at most {AP_WITHIN} lower", met[-1]))

        table("Python's boxes above 0.5", "Found at IoU 0.8", "Target")
        hits = matches([box for box in boxes([*PEER, camera]) if box.score > 0.5], boxes([*DETECT, camera]), 0.8)
        met.append(sum(hits) >= FOUND * len(hits))
        row(f"camera, {len(hits)} boxes", f"{sum(hits) / len(hits):.1%}", judged(f"{FOUND:.0%}", met[-1]))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
