"""The values that Frameloom gives to, and takes from, a unit written in Python.

A running unit always imports the program's own copy. `frameloom python > frameloom.py` saves one
for editors, type checkers and tests.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Frame = NDArray[np.uint8]
"""An upright picture: height x width x 3, in the order blue, green, red."""

Tensors = list[NDArray[Any]]
"""A model's inputs or outputs, in its order."""


class Skip(Exception):
    """Raise it to give no result for this item. That is no failure."""


class Box(NamedTuple):
    """A rectangle in pixels of the upright picture."""

    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height


class Point(NamedTuple):
    """A landmark or a joint, in pixels of the upright picture."""

    x: float
    y: float
    score: float = 1.0


class Attribute(NamedTuple):
    """An answer about an object, such as the label "red" for the name "colour"."""

    name: str
    label: str
    score: float = 1.0


@dataclass
class Object:
    """One thing in a picture."""

    label: str
    box: Box
    score: float = 1.0
    class_id: int = -1
    """The model's number for the label. -1 has one made from the label."""
    track: int = 0
    """Its number within its stream, from 1, or 0 without a tracker."""
    points: list[Point] = field(default_factory=list)
    attributes: list[Attribute] = field(default_factory=list)
    embedding: NDArray[np.float32] | None = field(default=None, compare=False)
    mask: NDArray[np.bool_] | None = field(default=None, compare=False)
    """Its shape, as rows x columns of cells that are stretched over the box."""


@dataclass
class Event:
    """One thing that a rule saw happen."""

    id: str
    kind: str
    """cross, enter, leave, dwell or condition."""
    rule: str
    direction: str
    """in or out, for a crossing."""
    source: str
    frame: int
    pts: float
    time: datetime | None
    lease: int
    object: Object | None
    duration: float
    snapshot: str
    clip: str


@dataclass
class Info:
    """Where an item comes from."""

    source: str
    frame: int
    """It counts the source's frames from 0, skipped ones included."""
    pts: float
    """Seconds from the first frame."""
    time: datetime | None
    """When a camera's frame arrived, in UTC. None for a file."""
    width: int
    height: int
    """Of the upright picture, or 0 if the node has neither frames nor objects."""
    basis: str
    """detected; or skipped or still, if the objects repeat the detector's last look."""


class Planes(tuple[NDArray[Any], NDArray[Any], NDArray[Any]]):
    """A frame's samples, upright but unconverted: Y, U and V, or R, G and B if the matrix is rgb."""

    matrix: str
    """bt601, bt709, bt2020, smpte240m, fcc or rgb."""
    depth: int
    """Bits in a sample. Above 8, the arrays are uint16."""
    full_range: bool
