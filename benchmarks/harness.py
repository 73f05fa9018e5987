"""What the benchmarks share: their inputs, and running a program to its end."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DATA = (ROOT / os.environ.get("FRAMELOOM_TESTDATA", "../shared/data")).resolve()
MODEL = DATA / "models/yolox_nano.onnx"

Command = Sequence[str | Path]
DETECT: Command = [ROOT / "bin/frameloom", "detect", "--quiet", "--model", MODEL]
PEER: Command = [sys.executable, ROOT / "benchmarks/peer.py", "--model", MODEL]
MODEL_PEER: Command = [sys.executable, ROOT / "benchmarks/model_peer.py"]
ENDED_YET = os.WEXITED | os.WNOHANG | os.WNOWAIT


def prepare(work: Path) -> None:
    """Keeps the user's cache and settings out of it, and says what the figures are of."""
    if not MODEL.exists():
        sys.exit(f"{MODEL} is missing; set FRAMELOOM_TESTDATA (see docs/performance.md)")
    for name in [name for name in os.environ if name.startswith("FRAMELOOM_")]:
        del os.environ[name]
    os.environ["FRAMELOOM_CACHE"] = os.environ["XDG_CONFIG_HOME"] = str(work / "cache")
    print(f"CPU: {cpu_name()}, {cores()} cores, {'with' if has_bf16() else 'without'} bf16")


def cpu_name() -> str:
    about = dict(re.findall(r"(?m)^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text()))
    return f"{about.get('model name')} (family {about.get('cpu family')}, model {about.get('model')})"


def has_bf16() -> bool:
    return re.search(r"avx512_bf16|amx_bf16", Path("/proc/cpuinfo").read_text()) is not None


def cores() -> int:
    return len(os.sched_getaffinity(0))


def ffmpeg(target: Path, *args: str | Path) -> Path:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *args, target], check=True)
    return target


def camera_clip(work: Path) -> Path:
    """The pedestrians as a 1080p security camera would send them."""
    picture = "crop=768:432:0:60,scale=1920:1080:flags=lanczos:out_color_matrix=bt709,noise=alls=4:allf=t"
    encoding = "-c:v libx264 -preset veryfast -profile:v high -bf 0 -g 50 -b:v 4M -maxrate 4M -bufsize 4M"
    return ffmpeg(
        work / "camera.mp4",
        *["-r", "25", "-i", str(DATA / "video/pedestrians.avi"), "-frames:v", "500", "-vf", picture],
        *f"{encoding} -colorspace bt709 -pix_fmt yuv420p".split(),
    )


@dataclass
class Run:
    lines: list[bytes]
    seconds: float
    first_result: float
    megabytes: float

    @property
    def rate(self) -> float:
        return len(self.lines) / self.seconds


def run(command: Command, cache: Path | None = None) -> Run:
    """Times a whole process. Its output goes to a file, so that reading it takes no core."""
    env = os.environ | ({"FRAMELOOM_CACHE": str(cache)} if cache else {})
    with tempfile.TemporaryFile("a+b") as out:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, env=env)
        while os.fstat(out.fileno()).st_size == 0 and not os.waitid(os.P_PID, process.pid, ENDED_YET):
            time.sleep(0.005)
        first = time.perf_counter() - start
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = status
        if status != 0:
            sys.exit(f"failed: {command}")
        out.seek(0)
        return Run(out.readlines(), seconds, first, usage.ru_maxrss / 1024)


def copies(clip: Path, count: int, work: Path) -> list[Path]:
    folder = Path(tempfile.mkdtemp(dir=work))
    links = [folder / f"{i}{clip.suffix}" for i in range(count)]
    for link in links:
        link.symlink_to(clip)
    return links


def in_turn(rounds: int, *contestants: Callable[[], Run]) -> list[Run]:
    """Alternates them, so that all meet the same noise, and returns the median run of each."""
    runs = zip(*[[contestant() for contestant in contestants] for _ in range(rounds)], strict=True)
    return [sorted(each, key=lambda r: r.seconds)[rounds // 2] for each in runs]


def of(*command: str | Path) -> Callable[[], Run]:
    return lambda: run(command)


def table(*heads: str) -> None:
    print()
    row(*heads)
    row(*["---"] * len(heads))


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.0f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def judged(text: str, met: bool) -> str:
    return text if met else f"{text} (missed)"
