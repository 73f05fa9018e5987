"""A worker process: it answers the program's requests, one at a time. process.go is the other side."""

from __future__ import annotations

import copy
import faulthandler
import json
import os
import signal
import struct
import traceback
from datetime import datetime, timezone
from typing import Any, BinaryIO

from frameloom import Event, Info, Object, Skip
from frameloom_load import Unit
from frameloom_memory import Memory, as_frame, as_tensors
from frameloom_objects import Mistake, decode, encode

REPLIES, MEMORY, LIFELINE = 4, 5, 6
# A message is these two lengths, a JSON object, and objects as bytes.
LENGTHS = struct.Struct("<2I")

Message = dict[str, Any]


def moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, timezone.utc)


class Worker:
    def __init__(self, setup: Message) -> None:
        self.setup = setup
        self.memory = Memory(MEMORY, setup["results"])
        self.instances: dict[int, Any] = {}

    def answer(self, request: Message, data: bytes) -> tuple[Message, bytes]:
        op, number = request["op"], request.get("instance", 0)
        if op == "load":
            self.unit = Unit(self.setup)
            return {"takes": self.unit.takes}, b""
        unit, arguments = self.unit, self.arguments(op, request, data)
        if op == "start":  # no stream sees what another does to a list
            self.instances[number] = unit.target(**arguments, **copy.deepcopy(unit.options))
        elif op == "drop" or (op == "end" and op not in unit.takes):
            self.instances.pop(number, None)
        elif op == "end":
            self.instances.pop(number).end(**arguments)
        else:
            try:
                if unit.method:
                    return self.result(getattr(self.instances[number], unit.method)(**arguments))
                return self.result(unit.target(**arguments, **unit.options))
            except Skip:
                return {"skip": True}, b""
            except Mistake as mistake:
                raise Mistake(f"{unit.name} returned {mistake}") from None
        return {}, b""

    def arguments(self, op: str, request: Message, data: bytes) -> Message:
        objects, found = decode(data), {}
        for name in self.unit.takes.get(op, ()):
            given: Any = request.get(name, ())
            value: Any
            if name == "objects":
                value = objects[: request.get("count", 0)]
            elif name == "frame":
                value = self.memory.view(given)
            elif name == "planes":
                value = self.memory.planes(given)
            elif name == "tensors":
                value = [self.memory.view(place) for place in given]
            elif name == "events":
                value = [event(fields, objects) for fields in given]
            else:
                value = Info(**{**given, "time": moment(given["time"])})
            found[name] = value
        return found

    def result(self, value: Any) -> tuple[Message, bytes]:
        gives = self.setup["gives"]
        if gives == "nothing":
            return {}, b""
        if value is None:
            raise Mistake(f'None; return the {gives}, raise frameloom.Skip, or give the node "gives: nothing"')
        if gives == "objects":
            return {}, encode(value)
        arrays = as_frame(value) if gives == "frames" else as_tensors(value, self.setup["elements"])
        return {"arrays": self.memory.give(arrays)}, b""


def event(fields: Message, objects: list[Object]) -> Event:
    index = fields["object"]
    return Event(**{**fields, "time": moment(fields["time"]), "object": None if index < 0 else objects[index]})


def explain(error: BaseException) -> str:
    """The exception, and then its traceback from the user's code on."""
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_filename.startswith("<frameloom"):
        trace = trace.tb_next
    lines = traceback.format_exception(type(error), error, trace)
    summary = traceback.format_exception_only(type(error), error)[-1]
    return (summary + "".join(lines[:-1] if lines[-1] == summary else lines)).rstrip()


def serve(requests: BinaryIO, setup: Message) -> None:
    for descriptor in (requests.fileno(), REPLIES, LIFELINE):
        os.set_inheritable(descriptor, False)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1, chain=True)  # the program asks where a call hangs
    worker, replies = Worker(setup), os.fdopen(REPLIES, "wb")
    parse, write = json.JSONDecoder().raw_decode, json.JSONEncoder().encode
    while lengths := requests.read(LENGTHS.size):
        head_size, data_size = LENGTHS.unpack(lengths)
        request, data = parse(requests.read(head_size).decode())[0], requests.read(data_size)
        try:
            reply, data = worker.answer(request, data)
        except Mistake as mistake:
            reply, data = {"error": str(mistake), "mistake": True}, b""
        except BaseException as error:  # noqa: BLE001 - sys.exit, too, fails only its item
            reply, data = {"error": explain(error)}, b""
        if worker.memory.freed:
            reply["freed"] = worker.memory.take_freed()
        head = write(reply).encode() if reply else b""
        replies.write(LENGTHS.pack(len(head), len(data)) + head + data)
        replies.flush()
