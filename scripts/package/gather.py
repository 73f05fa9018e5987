"""Usage: gather.py PROGRAM LIBS FOLDER

Fills FOLDER with PROGRAM and what it needs of the conda environment LIBS, so that it runs wherever FOLDER is put.
"""

import os
import re
import shutil
import sys
from pathlib import Path

import licences
from shell import ROOT, output

# What is opened with dlopen, and so is named in no file's header. Patterns are under LIBS/lib.
LOADED = [
    "libonnxruntime.so",
    "libavdevice.so.??",  # V4L2 cameras
    "libOpenCL.so.1",
    "libopenvino_c.so.????",
    "libopenvino_onnx_frontend.so.????",
    "libopenvino_ir_frontend.so.????",  # reads compiled models back from the cache
    "openvino-*/libopenvino_intel_[cgn]pu_plugin.so",
    "openvino-*/cache.json",  # the GPU plug-in's tuning
    "libtbbbind_2_5.so.3",  # tells OpenVINO the kinds of cores
    "libtbbmalloc.so.2",
]
GLIBC = re.compile(r"(lib(c|m|mvec|dl|rt|pthread|resolv|util)|ld-linux.*)\.so\.\d+")
COMPLETIONS = {
    "bash": "bash-completion/completions/frameloom",
    "zsh": "zsh/site-functions/_frameloom",
    "fish": "fish/vendor_completions.d/frameloom.fish",
}


def needs(file: Path) -> list[str]:
    """Returns the libraries that a file is linked to, but for glibc's, which come from the system."""
    if ".so" not in file.name and file.suffix:
        return []
    return [name for name in output("patchelf", "--print-needed", file).split() if not GLIBC.fullmatch(name)]


def copy_program(program: Path, to: Path, prefix: Path) -> None:
    """Copies the program, linked only to libraries that it calls, and looking for them beside itself."""
    to.write_bytes(forget_prefix(program.read_bytes(), prefix))
    to.chmod(0o755)
    # The linker chooses libraries before it drops unused code. ldd fails if it finds any unused.
    unused = {Path(line.strip()).name for line in output("ldd", "--unused", program, check=False).splitlines()}
    for name in sorted(unused.intersection(needs(to))):
        output("patchelf", "--remove-needed", name, to)
    # Unlike a RUNPATH, an RPATH comes before LD_LIBRARY_PATH, which may hold other builds of these libraries.
    output("patchelf", "--remove-rpath", to)
    output("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib", to)


def find_libraries(program: Path, lib: Path) -> list[Path]:
    """Returns all that the program links or loads, under the names that it asks for."""
    found: set[Path] = set()
    wanted = needs(program) + LOADED
    while wanted:
        pattern = wanted.pop()
        matches = set(lib.glob(pattern)) or set(lib.glob(f"*/{pattern}"))
        if not matches:
            sys.exit(f"{lib} has no {pattern}, which the program needs")
        for file in matches - found:
            found.add(file)
            wanted += needs(file)
    return sorted(found)


def forget_prefix(data: bytes, prefix: Path) -> bytes:
    """Rewrites the paths that conda put into a library's strings when it installed that, or the linker into the program's.

    Settings, such as OpenCL's vendors, then come from the system's /etc. Plug-ins are looked for in /none, which
    only root could make: on another machine, anybody might own the old path.
    """
    old = os.fsencode(prefix)

    def rewrite(string: re.Match[bytes]) -> bytes:
        return string[0].replace(old + b"/etc/", b"/etc/").replace(old, b"/none").ljust(len(string[0]), b"\0")

    return re.sub(re.escape(old) + rb"[^\0]*", rewrite, data)


def copy_library(file: Path, to: Path, prefix: Path) -> None:
    to.parent.mkdir(parents=True, exist_ok=True)
    to.write_bytes(forget_prefix(file.read_bytes(), prefix))
    if ".so" in to.name and ".symtab" in output("readelf", "--sections", "--wide", to):
        output("strip", "--strip-unneeded", to)


def least_glibc(files: list[Path]) -> str:
    versions = re.findall(r"Name: GLIBC_2\.(\d+)", output("readelf", "--version-info", "--wide", *files))
    return f"2.{max(map(int, versions))}"


def gather(program: Path, prefix: Path, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    packed = folder / "bin/frameloom"
    packed.parent.mkdir(parents=True)
    copy_program(program, packed, prefix)
    libraries = find_libraries(packed, prefix / "lib")
    for file in libraries:
        copy_library(file, folder / file.relative_to(prefix), prefix)

    # With an empty environment, so that neither the builder's settings nor their libraries count.
    versions = output("env", "-i", "LD_BIND_NOW=1", packed, "--version")
    if " none: " in versions:
        sys.exit(f"the package does not work:\n{versions}")
    for shell, name in COMPLETIONS.items():
        script = folder / "share" / name
        script.parent.mkdir(parents=True)
        script.write_text(output("env", "-i", packed, "completion", shell))
    for name in ("frameloom.service", "Dockerfile", "prometheus.yml", "alerts.yml", "grafana.json"):
        shutil.copy(ROOT / "deploy" / name, folder / "share")
    shutil.copy(ROOT / "LICENSE", folder)
    glibc = least_glibc([packed, *folder.glob("lib/**/*.so*")])
    (folder / "VERSION").write_text(f"{versions}needs glibc {glibc} or later\n")
    licences.write(folder, prefix, libraries)

    for path in [folder, *folder.rglob("*")]:
        path.chmod(0o755 if path.is_dir() or path == packed else 0o644)


if __name__ == "__main__":
    gather(*(Path(os.path.abspath(argument)) for argument in sys.argv[1:]))
