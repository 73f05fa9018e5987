"""Arrays in the memory that is shared with the program. memory.go is the other side."""

from __future__ import annotations

import mmap
import os
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frameloom import Planes
from frameloom_objects import Mistake, shown


def address(array: NDArray[Any]) -> int:
    return int(array.__array_interface__["data"][0])


class Memory:
    def __init__(self, descriptor: int, results: int) -> None:
        """The first bytes, up to results, are this side's to write."""
        self.map = mmap.mmap(descriptor, 0)
        self.map.madvise(mmap.MADV_DONTDUMP)
        os.close(descriptor)
        self.start, self.results = address(np.frombuffer(self.map, np.uint8, 1)), results
        self.lent: dict[int, weakref.ref[NDArray[Any]]] = {}
        self.freed: list[int] = []

    def view(self, place: dict[str, Any]) -> NDArray[Any]:
        """Every slice and wrapper of the array keeps it alive, and the program leaves its bytes alone until it dies."""
        at = place["at"]
        array: NDArray[Any] = np.ndarray(place["shape"], place["type"], self.map, at, place.get("strides"))
        self.lent[at] = weakref.ref(array, lambda _: self.freed.append(at))
        return array

    def take_freed(self) -> list[int]:
        freed = self.freed[:]  # another thread may be adding to it
        del self.freed[: len(freed)]
        return freed

    def planes(self, given: dict[str, Any]) -> Planes:
        arrays = [self.view(p)[:: -1 if given["flip_y"] else 1, :: -1 if given["flip_x"] else 1] for p in given["list"]]
        y, u, v = (array.T if given["transpose"] else array for array in arrays)
        planes = Planes((y, u, v))
        planes.matrix, planes.depth, planes.full_range = given["matrix"], given["depth"], given["full_range"]
        return planes

    def give(self, arrays: list[NDArray[Any]]) -> list[dict[str, Any]]:
        """Copies those that do not lie here already."""
        places, used = [], 0
        for array in arrays:
            at = address(array) - self.start
            if not (self.results <= at < len(self.map) and array.flags.c_contiguous and array.dtype.isnative):
                at, used = used, (used + array.nbytes + 63) & ~63
                if used > self.results:
                    raise Mistake(f"arrays of more than the limit of {self.results} bytes")
                np.copyto(np.ndarray(array.shape, array.dtype.name, self.map, at), array)
            places.append({"at": at, "shape": array.shape, "type": array.dtype.name})
        return places


def as_frame(value: Any) -> list[NDArray[Any]]:
    shaped = isinstance(value, np.ndarray) and value.ndim > 1 and value.shape[2:] in ((), (1,), (3,), (4,))
    if not shaped or value.dtype != np.uint8 or value.size == 0:
        raise Mistake(f"{shown(value)}, not a picture: a uint8 array of height x width, with 1, 3 or 4 channels")
    return [value]


def as_tensors(value: Any, elements: list[str]) -> list[NDArray[Any]]:
    arrays = list(value) if isinstance(value, (list, tuple)) else [value]
    for array in arrays:
        if not isinstance(array, (np.ndarray, np.generic)) or array.dtype.name not in elements:
            raise Mistake(f"{shown(array)} as a tensor, not a NumPy array of {', '.join(elements)}")
    return [np.asarray(array) for array in arrays]
