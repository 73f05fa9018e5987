"""What the benchmarks of live cameras share: a real RTSP server, and a program whose results are followed."""

import json
import os
import signal
import socket
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from harness import Command


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def running(command: Command, **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Runs a program, and in the end kills it with its children."""
    process = subprocess.Popen(command, start_new_session=True, **options)
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


class Cameras:
    """MediaMTX on loopback, with an ffmpeg that loops a clip for each of its paths."""

    def __init__(self, work: Path) -> None:
        self.port = free_port()
        settings = work / "mediamtx.yml"
        off = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False)
        on = {"rtspAddress": f"127.0.0.1:{self.port}", "rtspTransports": ["tcp"], "paths": {"all_others": None}}
        settings.write_text(json.dumps(off | on | {"logLevel": "error", "writeQueueSize": 4096}))
        self.server = subprocess.Popen(["mediamtx", settings], stdout=subprocess.DEVNULL, cwd=work)
        self.publishers: dict[str, subprocess.Popen[bytes]] = {}
        time.sleep(1)

    def url(self, path: str) -> str:
        return f"rtsp://127.0.0.1:{self.port}/{path}"

    def publish(self, path: str, clip: Path) -> None:
        source: Command = ["ffmpeg", "-nostdin", "-v", "quiet", "-re", "-stream_loop", "-1", "-i", clip]
        target = ["-c", "copy", "-f", "rtsp", "-rtsp_transport", "tcp", self.url(path)]
        self.publishers[path] = subprocess.Popen([*source, *target])

    def cut(self, path: str) -> None:
        publisher = self.publishers.pop(path)
        publisher.kill()
        publisher.wait()

    def cpu_seconds(self) -> float:
        return sum(cpu_seconds(process.pid) for process in [self.server, *self.publishers.values()])

    def close(self) -> None:
        for path in list(self.publishers):
            self.cut(path)
        self.server.kill()
        self.server.wait()


@dataclass
class Window:
    """The results of some seconds."""

    rates: list[float]  # of each camera
    latencies: list[float]  # sorted

    @property
    def mean(self) -> float:
        return sum(self.rates) / len(self.rates)

    def percentile(self, share: float) -> float:
        return self.latencies[int(share * (len(self.latencies) - 1))]


class Results:
    """Notes when each line of a program comes. Lines are parsed later, so that this takes next to no CPU."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self.lines: list[tuple[float, bytes]] = []
        threading.Thread(target=self._read, args=(process.stdout,), daemon=True).start()

    def _read(self, pipe: Iterator[bytes]) -> None:
        for line in pipe:
            self.lines.append((time.time(), line))

    def await_sources(self, count: int) -> None:
        """Waits until that many have given a result, for as long as new ones keep coming."""
        seen: set[bytes] = set()
        since = time.time()
        while len(seen) < count and time.time() < since + 8:
            time.sleep(0.25)
            lines, self.lines = self.lines, []
            if new := {line.partition(b",")[0] for _, line in lines} - seen:
                seen, since = seen | new, time.time()

    def window(self, seconds: float, cameras: int) -> Window:
        self.lines.clear()
        time.sleep(seconds)
        parsed = [(at, json.loads(line)) for at, line in self.lines[:]]
        counts = list(Counter(line["source"] for _, line in parsed).values())
        latencies = [at - datetime.fromisoformat(line["time"]).timestamp() for at, line in parsed if "time" in line]
        return Window([count / seconds for count in counts] + [0.0] * (cameras - len(counts)), sorted(latencies))
