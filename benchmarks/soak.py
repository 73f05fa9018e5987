"""Serves cameras that are cut, frozen, removed and added again, and shows whether anything grows."""

import argparse
import json
import random
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import closing
from pathlib import Path

from harness import DATA, MODEL, ROOT, ffmpeg, judged, prepare, row, table
from live import Cameras, Results, free_port, running

COUNT = 6
WATCHED = {
    "process_resident_memory_bytes": ("memory, MB", 2**20),
    "go_goroutines": ("goroutines", 1),
    "process_open_fds": ("descriptors", 1),
    "go_threads": ("threads", 1),
}


def call(address: str, method: str, path: str, body: object = None) -> str:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(
        f"http://{address}{path}", data, {"Content-Type": "application/json"}, method=method
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as reply:
        return str(reply.read().decode())


def sample(address: str) -> dict[str, float]:
    text = call(address, "GET", "/metrics")
    values = dict(re.findall(r"(?m)^(\w+) (\S+)$", text))
    series = len(re.findall(r"(?m)^frameloom_", text))
    return {name: float(values[metric]) / unit for metric, (name, unit) in WATCHED.items()} | {"series": series}


def disturb(address: str, cameras: Cameras, clips: list[Path], chance: random.Random) -> None:
    """Does one thing to a camera other than the first, and undoes it."""
    name, away = f"cam{chance.randrange(1, COUNT)}", chance.uniform(1, 8)
    match chance.choice(["cut", "freeze", "remove", "remove", "reload"]):
        case "cut":
            cameras.cut(name)
            time.sleep(away)
            cameras.publish(name, chance.choice(clips))  # perhaps at another size
        case "freeze":
            cameras.publishers[name].send_signal(signal.SIGSTOP)
            time.sleep(away)
            cameras.publishers[name].send_signal(signal.SIGCONT)
        case "remove":
            call(address, "DELETE", f"/api/sources/{name}")
            call(address, "PUT", f"/api/sources/{name}", {"url": cameras.url(name)})
        case "reload":
            call(address, "POST", "/api/reload")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--program", default=ROOT / "bin/frameloom")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, closing(Cameras(Path(folder))) as cameras:
        work, address, chance = Path(folder), f"127.0.0.1:{free_port()}", random.Random(1)
        prepare(work)
        encoding = ["-frames:v", "250", "-c:v", "libx264", "-preset", "veryfast", "-bf", "0", "-g", "50"]
        source: list[str | Path] = ["-r", "25", "-i", DATA / "video/pedestrians.avi"]
        clips = [ffmpeg(work / f"{size}.mp4", *source, "-s", size, *encoding) for size in ("640x360", "768x576")]
        serve = [args.program, "serve", "--quiet", "--model", MODEL, "--listen", address, "--data", work / "data"]
        with running(serve, stdout=subprocess.PIPE, stderr=(work / "log").open("w")) as process:
            results = Results(process)
            time.sleep(3)
            for i in range(COUNT):
                cameras.publish(f"cam{i}", clips[i % 2])
                call(address, "PUT", f"/api/sources/cam{i}", {"url": cameras.url(f"cam{i}")})
            time.sleep(5)
            samples, pause, last, end = [], 0.0, time.time(), time.time() + 60 * args.minutes
            while time.time() < end:
                disturb(address, cameras, clips, chance)
                time.sleep(5)
                samples.append(sample(address))
                lines, results.lines = results.lines, []
                for at in (at for at, line in lines if line.startswith(b'{"source":"cam0"') and at > last):
                    pause, last = max(pause, at - last), at
            time.sleep(5)
            rates = results.window(10, COUNT).rates
            process.terminate()
            if process.wait(10) != 0:
                sys.exit((work / "log").read_text())
    table(f"{args.minutes:g} minutes, {len(samples)} disturbances", "Second quarter", "Last quarter")
    quarter = len(samples) // 4
    for name in samples[0]:
        early, late = (
            statistics.median(s[name] for s in part) for part in (samples[quarter : -2 * quarter], samples[-quarter:])
        )
        row(name, f"{early:.0f}", judged(f"{late:.0f}", late <= 1.05 * early + 2))
    print(f"\nThe undisturbed camera's longest pause: {pause:.2f} s. The least rate at the end: {min(rates):.1f}.")


if __name__ == "__main__":
    main()
