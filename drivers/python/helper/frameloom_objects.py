"""Objects as bytes. objects.go is the other side."""

from __future__ import annotations

import dataclasses
import difflib
import reprlib
import struct
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from frameloom import Attribute, Box, Object, Point

# Score, box, class, track, and the lengths of what follows: label, points, embedding, attributes, mask (two).
RECORD = struct.Struct("<5f2q6I")
POINT = struct.Struct("<3f")
ATTRIBUTE = struct.Struct("<f2I")

NEEDS = {
    "label": "text",
    "box": "four numbers: left, top, width and height",
    "score": "a number",
    "class_id": "a whole number",
    "track": "a whole number",
    "points": "a list of (x, y) or (x, y, score)",
    "attributes": "a list of (name, label) or (name, label, score)",
    "embedding": "one row of numbers",
    "mask": "rows of true and false, or of 0 and 1, that cover the box",
}


class Mistake(Exception):
    """The user's, in words that need no traceback."""


def hint(name: str, known: Iterable[str]) -> str:
    names = sorted(known)
    near = difflib.get_close_matches(name, names, 1)
    if near:
        return f'; did you mean "{near[0]}"?'
    return "; choose from " + ", ".join(names) if names else "; there are none"


def shown(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"a {value.dtype} array of shape {value.shape}"
    return reprlib.repr(value)


def decode(data: bytes) -> list[Object]:
    objects, at = [], 0
    while at < len(data):
        head = RECORD.unpack_from(data, at)
        score, left, top, width, height, class_id, track, label, points, row, attributes, rows, columns = head
        at += RECORD.size + label
        o = Object(text(data[at - label : at]), Box(left, top, width, height), score, class_id, track, [], [])
        if points:
            o.points = [Point(*p) for p in POINT.iter_unpack(data[at : at + points * POINT.size])]
            at += points * POINT.size
        if row:
            o.embedding = np.frombuffer(data, np.float32, row, at).copy()
            at += 4 * row
        for _ in range(attributes):
            score, name, label = ATTRIBUTE.unpack_from(data, at)
            middle = at + ATTRIBUTE.size + name
            at = middle + label
            o.attributes.append(Attribute(text(data[middle - name : middle]), text(data[middle:at]), score))
        if rows:
            o.mask = np.frombuffer(data, np.bool_, rows * columns, at).reshape(rows, columns).copy()
            at += rows * columns
        objects.append(o)
    return objects


def text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def raw(value: str) -> bytes:
    return str.encode(value, "utf-8", "surrogateescape")


def whole(value: Any) -> int:
    """Models give their classes as floats."""
    number = int(value)
    if number != value or abs(number) >= 1 << 63:
        raise ValueError
    return number


def encode(objects: Any) -> bytes:
    if isinstance(objects, (str, bytes, dict)) or not isinstance(objects, Iterable):
        raise Mistake(f"{shown(objects)}, not a list of objects")
    return b"".join([encode_one(o if isinstance(o, Object) else from_dict(o, i), i) for i, o in enumerate(objects)])


def from_dict(value: Any, index: int) -> Object:
    if not isinstance(value, dict):
        raise Mistake(f"{shown(value)} as object {index}, not an Object or a dict with label and box")
    fields = {"class_id" if key == "class" else key: item for key, item in value.items()}
    for key in fields.keys() - NEEDS.keys():
        raise Mistake(f"object {index} with the unknown key {key!r}{hint(str(key), NEEDS)}")
    for key in ("label", "box"):
        if key not in fields:
            raise Mistake(f"object {index} with no {key}")
    return Object(**fields)


FIELDS = len(dataclasses.fields(Object))


def encode_one(o: Object, index: int) -> bytes:
    if len(vars(o)) > FIELDS:
        key = min(vars(o).keys() - NEEDS.keys())
        raise Mistake(f"object {index} with the unknown field {key!r}{hint(key, NEEDS)}")
    field, rest, row, rows, columns = "label", b"", 0, 0, 0
    try:
        label = raw(o.label)
        field = "score"
        score = float(o.score)
        field = "class_id"
        class_id = whole(o.class_id)
        if class_id == -1:  # the same in every process, and clear of a model's own
            class_id = 100_000 + zlib.crc32(label) % 900_000
        field = "track"
        track = whole(o.track)
        field = "points"
        points = len(o.points)
        if points:
            rest = b"".join([POINT.pack(*Point(*p)) for p in o.points])
        if o.embedding is not None:
            field = "embedding"
            embedding = np.asarray(o.embedding, np.float32)
            row = embedding.size
            if row not in embedding.shape:
                raise ValueError
            rest += embedding.tobytes()
        field = "attributes"
        for given in o.attributes:
            if isinstance(given, (str, dict)):
                raise TypeError
            attribute = Attribute(*given)
            name, answer = raw(attribute.name), raw(attribute.label)
            rest += ATTRIBUTE.pack(attribute.score, len(name), len(answer)) + name + answer
        if o.mask is not None:
            field = "mask"
            mask = np.asarray(o.mask)
            rows, columns = mask.shape
            if mask.size == 0 or (mask.dtype.kind not in "biu" and not np.isin(mask, (0, 1)).all()):
                raise ValueError  # scores need a threshold
            rest += mask.astype(np.bool_).tobytes()
        field = "box"
        head = RECORD.pack(score, *o.box, class_id, track, len(label), points, row, len(o.attributes), rows, columns)
        return head + label + rest
    except (TypeError, ValueError, OverflowError, struct.error):
        raise Mistake(f"object {index} whose {field} is {shown(getattr(o, field))}, not {NEEDS[field]}") from None
