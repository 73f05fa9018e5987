"""Live cameras over RTSP: how many are held, how late results are under load, and how soon one is back."""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from harness import DETECT, MODEL, PEER, ROOT, Command, camera_clip, cores, ffmpeg, judged, prepare, row, run, table
from live import Cameras, Results, Window, megabytes, running

FPS, CAMERA_FPS = 5, 25
PATHS = 4  # so that the cameras' key frames do not all come at once

Program = Callable[[list[str]], Command]


def ours(urls: list[str]) -> Command:
    return [*DETECT, "--fps", str(FPS), *urls]


def python(urls: list[str]) -> Command:
    return [*PEER, "--fps", str(FPS), "--source-fps", str(CAMERA_FPS), *urls]


@dataclass
class Trial:
    window: Window
    server_cores: float
    megabytes: tuple[float, float]

    @property
    def held(self) -> bool:
        return self.window.mean >= 0.98 * FPS and min(self.window.rates) >= 0.9 * FPS


def trial(cameras: Cameras, program: Program, count: int, seconds: float = 8, settle: float = 3) -> Trial:
    urls = [f"{cameras.url(f'cam{i % PATHS}')}?reader={i}" for i in range(count)]
    with running(program(urls), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        results = Results(process)
        results.await_sources(count)
        time.sleep(settle)
        spent, memory = cameras.cpu_seconds(), megabytes(process.pid)
        window = results.window(seconds, count)
        return Trial(window, (cameras.cpu_seconds() - spent) / seconds, (memory, megabytes(process.pid)))


def most_held(cameras: Cameras, program: Program, guess: int, at_most: int) -> tuple[int, float]:
    """Bisects to within a fortieth. Also returns the cores that the server took at that number."""
    low, high, server = 0, at_most + 1, 0.0
    while high - low > max(1, high // 40):
        count = guess if low < guess < high else (low + high) // 2
        if (tried := trial(cameras, program, count)).held:
            low, server = count, tried.server_cores
        else:
            high = count
    return low, server


def measure(name: str, clip: Path, cameras: Cameras) -> list[list[str]]:
    for i in range(PATHS):
        cameras.publish(f"cam{i}", clip)
        time.sleep(0.51)
    parts = json.loads(subprocess.check_output([ROOT / "bin/floor", MODEL, clip]))
    each = (CAMERA_FPS * parts["decode"] + FPS * parts["model"]) / 1000
    held, server = most_held(cameras, ours, round(0.8 * cores() / each), round(cores() / each))
    peer, _ = most_held(cameras, python, held // 2, held + 1)
    floor = (cores() - server) / each
    share = judged(f"{held / floor:.0%}", held >= 0.9 * floor)
    row(name, f"{parts['decode']:.2f} + {parts['model']:.2f}", f"{server:.2f}", floor, held, share, peer)

    loads = []
    for load, limit in (0.7, 0.15), (3, 2):
        count = round(load * held)
        tried = trial(cameras, ours, count, seconds=30, settle=10)
        window, (before, after) = tried.window, tried.megabytes
        late, least = window.percentile(0.99), min(window.rates) / window.mean
        latency = [f"{1000 * window.percentile(0.5):.0f}", judged(f"{1000 * late:.0f}", late <= limit)]
        rates = [f"{window.mean:.2f}", judged(f"{least:.0%}", least >= 0.5)]
        loads.append([name, f"{load}x, {count}", *latency, *rates, f"{before:.0f}, {after:.0f}"])
    for i in range(PATHS):
        cameras.cut(f"cam{i}")
    return loads


def comebacks(clip: Path, cameras: Cameras) -> list[float]:
    waits = []
    with running(ours([cameras.url("back")]), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        results = Results(process)
        for away in 3, 1, 7, 20, 2:
            time.sleep(away)
            results.lines.clear()
            began = time.time()
            cameras.publish("back", clip)
            while not results.lines and time.time() < began + 30:
                time.sleep(0.02)
            waits.append(time.time() - began)
            cameras.cut("back")
    return waits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", choices=["1080p", "360p"], help="default: both")
    sizes = parser.parse_args().sizes or ["1080p", "360p"]
    with tempfile.TemporaryDirectory() as folder, closing(Cameras(Path(folder))) as cameras:
        work = Path(folder)
        prepare(work)
        large = camera_clip(work)
        encoding = "-vf scale=640:360 -c:v libx264 -preset veryfast -bf 0 -g 50 -b:v 600k -maxrate 600k -bufsize 600k"
        clips = {"1080p": large, "360p": ffmpeg(work / "small.mp4", "-i", large, *encoding.split())}
        run([*DETECT, *clips.values()])  # earns the shortcuts
        table("Cameras", "Decode + model, ms", "Server's cores", "Floor", "Held", "Of the floor", "Tuned Python")
        loads = [load for size in sizes for load in measure(size, clips[size], cameras)]
        table("Cameras", "Load", "Median, ms", "99th, ms", "Mean rate", "Least of the mean", "MB at 10 s, 40 s")
        for load in loads:
            row(*load)
        waits = comebacks(large, cameras)
        table("A camera comes back", "Least, s", "Most, s")
        row("first result", f"{min(waits):.1f}", judged(f"{max(waits):.1f}", max(waits) <= 5))


if __name__ == "__main__":
    main()
