"""Writes a package's NOTICE, and the licence of everything in it."""

import json
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from shell import ROOT, output

Record = dict[str, Any]

# Packages whose licence comes in another one.
LICENSED_IN = {"libfreetype6": "freetype"}


def records(prefix: Path) -> dict[str, Record]:
    """Returns what conda knows of each package of an environment, by name."""
    return {record["name"]: record for record in map(read, prefix.glob("conda-meta/*.json"))}


def read(file: Path) -> Record:
    record: Record = json.loads(file.read_bytes())
    return record


def info(record: Record) -> Path:
    """Returns the folder with a package's licences. It is only in conda's cache, which may have been cleaned."""
    if not Path(record["extracted_package_dir"], "info/about.json").exists():
        print(f"Getting {record['name']} again, for its licence", file=sys.stderr)
        with tempfile.TemporaryDirectory() as scratch:
            conda = output(ROOT / "scripts/find-conda.sh").strip()
            output(conda, "create", "--yes", "--quiet", "--prefix", f"{scratch}/env", record["url"])
            record |= records(Path(scratch, "env"))[record["name"]]
    return Path(record["extracted_package_dir"], "info")


def keep(name: str, base: Path, files: list[Path], to: Path) -> None:
    """Copies the licence files of one part, which lie under base."""
    if not any(file.is_file() for file in files):
        sys.exit(f"found no licence for {name}, so it cannot be packed")
    for file in filter(Path.is_file, files):
        copy = to / name / file.relative_to(base)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


def conda_part(record: Record, every: dict[str, Record], prefix: Path, to: Path) -> str:
    name: str = record["name"]
    cached = info(every[LICENSED_IN.get(name, name)]) / "licenses"
    installed = [prefix / file for file in record["files"] if file.startswith("share/licenses/")]
    if installed:
        keep(name, prefix / "share/licenses", installed, to)
    if cached.exists() or not installed:
        keep(name, cached, list(cached.rglob("*")), to)
    about = read(info(record) / "about.json")
    built = about.get("extra", {})
    recipe = f"{built.get('remote_url', '').removesuffix('.git')}/tree/{built.get('sha')}"
    if not (recipe.startswith("https://") and built.get("sha")):
        recipe = f"info/recipe in conda-forge's {record['fn']}"
    return f"{name} {record['version']} ({record['license']})\n    home: {about.get('home')}\n    recipe: {recipe}\n"


def native_parts(prefix: Path, libraries: list[Path], to: Path) -> list[str]:
    every = records(prefix)
    owners = {file: name for name, record in every.items() for file in record["files"]}
    names, parts = set(), []
    for library in libraries:
        file = library.resolve().relative_to(prefix.resolve())
        if library.name == "libonnxruntime.so":  # from pip
            wheel = prefix / file.parents[1]
            keep("onnxruntime", wheel, [wheel / "LICENSE", wheel / "ThirdPartyNotices.txt"], to)
            version = file.name.removeprefix("libonnxruntime.so.")
            parts.append(f"onnxruntime {version} (MIT)\n    source: https://github.com/microsoft/onnxruntime\n")
        else:
            names.add(owners[str(file)])
    return sorted(parts + [conda_part(every[name], every, prefix, to) for name in names])


def go_parts(to: Path) -> list[str]:
    each = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}} {{.Dir}}{{end}}{{end}}"
    lines = set(output("go", "list", "-deps", "-f", each, "./cmd/frameloom").splitlines())
    modules = [line.split(" ", 2) for line in sorted(lines) if line]
    # Distributions move Go's own licence out of GOROOT, and this module has the same one.
    same = next(folder for path, _, folder in modules if path == "golang.org/x/sys")
    modules.insert(0, ["std", output("go", "env", "GOVERSION").strip(), same])
    legal = re.compile(r"(LICEN[CS]E|COPYING|NOTICE|PATENTS)(?!.*\.go$)", re.IGNORECASE)
    for path, _, folder in modules:
        keep(path, Path(folder), [file for file in Path(folder).rglob("*") if legal.match(file.name)], to)
    return [f"{path} {version}\n" for path, version, _ in modules]


def write(folder: Path, prefix: Path, libraries: list[Path]) -> None:
    native = native_parts(prefix, libraries, folder / "licences")
    modules = go_parts(folder / "licences/go")
    notice = Path(__file__).with_name("NOTICE.in").read_text()
    (folder / "NOTICE").write_text(notice.format(libraries="".join(native), modules="".join(modules)))
