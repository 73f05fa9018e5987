"""Finds the user's function or class, and matches its parameters with the graph's inputs and options."""

from __future__ import annotations

import inspect
import os
import re
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

from frameloom_objects import Mistake, hint

# The port that each parameter is filled from.
PORTS = {"frame": "frames", "planes": "frames", "objects": "objects", "tensors": "tensors", "events": "events"}
TRUTHS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
WORDS = {"bool": "true or false", "int": "a whole number", "float": "a number"}


class Unit:
    """The user's code, with the inputs that each of its parts takes."""

    def __init__(self, setup: dict[str, Any]) -> None:
        self.name: str = setup["name"]
        self.target: Any = find(setup["file"], self.name, setup["is_class"])
        self.method = ""
        own = parameters(self.target, self.name)
        taken = inputs(own, [] if setup["is_class"] else setup["ports"], self.name)
        self.takes = {"start": taken, **self.parts(setup)} if setup["is_class"] else {"call": taken}
        self.options = options({name: p for name, p in own.items() if name not in taken}, setup)

    def parts(self, setup: dict[str, Any]) -> dict[str, list[str]]:
        self.method = next((name for name in ("process", "__call__") if name in dir(self.target)), "")
        if not self.method:
            raise Mistake(f"the class {self.name} has no method process")
        takes = {}
        for part, method, ports in (("call", self.method, setup["ports"]), ("end", "end", [])):
            if method in dir(self.target):
                name = f"{self.name}.{method}"
                function = getattr(self.target, method)
                if inspect.isfunction(inspect.getattr_static(self.target, method)):
                    function = types.MethodType(function, self.target)  # which leaves self out
                own = parameters(function, name)
                takes[part] = inputs(own, ports, name)
                for key, p in own.items():
                    if key not in takes[part] and needed(p):
                        known = hint(key, offered(ports))
                        raise Mistake(f'{name} takes "{key}", which is no input (options go to __init__){known}')
        return takes


def find(file: str, name: str, is_class: bool) -> Any:
    path = Path(file).absolute()
    module = types.ModuleType("frameloom_unit" if path.stem in sys.modules else path.stem)
    module.__file__, sys.modules[module.__name__], sys.argv = str(path), module, [file]
    sys.path.insert(0, str(path.resolve().parent))
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))  # noqa: S102
    if name not in vars(module):
        known = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        raise Mistake(f'{file} has no {"class" if is_class else "function"} "{name}"{hint(name, known)}')
    target = vars(module)[name]
    if not callable(target):
        raise Mistake(f"{name} in {file} is neither a function nor a class")
    if inspect.isclass(target) != is_class:
        kind = "function" if is_class else "class"
        raise Mistake(f'{name} in {file} is a {kind}; write "{kind}: {name}"')
    return target


def parameters(function: Callable[..., Any], name: str) -> dict[str, inspect.Parameter]:
    if inspect.iscoroutinefunction(function):
        raise Mistake(f"{name} is async, which a unit cannot be; call asyncio.run inside a plain function")
    found = inspect.signature(function).parameters
    if any(p.kind is p.POSITIONAL_ONLY for p in found.values()):
        raise Mistake(f"{name} has parameters before a /, but all are passed by name")
    return {key: p for key, p in found.items() if p.kind is not p.VAR_POSITIONAL}


def needed(p: inspect.Parameter) -> bool:
    return p.default is p.empty and p.kind is not p.VAR_KEYWORD


def offered(ports: list[str]) -> list[str]:
    return [key for key, port in PORTS.items() if port in ports] + ["info"]


def inputs(own: dict[str, inspect.Parameter], ports: list[str], name: str) -> list[str]:
    for key, p in own.items():
        if key in PORTS and PORTS[key] not in ports and needed(p) and ports:
            raise Mistake(f"{name} takes {key}, but no edge brings {PORTS[key]} to this node")
    return [key for key in offered(ports) if key in own]


def options(own: dict[str, inspect.Parameter], setup: dict[str, Any]) -> dict[str, Any]:
    name, given = setup["name"], setup["options"]
    named = {key: p for key, p in own.items() if p.kind is not p.VAR_KEYWORD}
    for key in given:
        if key in offered(setup["ports"]):
            raise Mistake(f'"{key}" is the name of an input, so it cannot be an option')
        if key not in named and len(named) == len(own):
            raise Mistake(f'{name} has no option "{key}"{hint(key, [*named, *setup["reserved"]])}')
    for key, p in named.items():
        if key in setup["reserved"]:
            raise Mistake(f'{name} has a parameter "{key}", which is an option of the unit python itself; rename it')
        if key not in given and needed(p):
            known = ", ".join(offered(setup["ports"]))
            raise Mistake(f'{name} needs the option "{key}", under with; the inputs that it can take are {known}')
    return {key: convert(key, value, named.get(key)) for key, value in given.items()}


def declared(p: inspect.Parameter | None) -> set[str]:
    """The names of the types in a parameter's annotation, which may be text that cannot be evaluated, or default."""
    if p is None:
        return set()
    if p.annotation is not p.empty:
        return set(re.findall(r"\w+", inspect.formatannotation(p.annotation).lower()))
    values = [p.default, *p.default] if isinstance(p.default, (list, tuple, set, frozenset)) else [p.default]
    names = {"path" if isinstance(value, Path) else type(value).__name__ for value in values}
    return names | {"float"} if "int" in names else names  # height=50 does not forbid 62.5


def convert(key: str, given: dict[str, Any], p: inspect.Parameter | None) -> Any:
    names, texts = declared(p), [(text["Value"], text["Dir"]) for text in given["texts"] or []]
    containers = {"list": list, "sequence": list, "iterable": list, "tuple": tuple, "set": set, "frozenset": frozenset}
    container = next((make for name, make in containers.items() if name in names), None)
    if not given["list"]:
        if container is None:
            return scalar(key, *texts[0], names)
        if "path" not in names:
            texts = [(part.strip(), texts[0][1]) for part in texts[0][0].split(",") if part.strip()]
    elif container is None and names & {"str", "path", *WORDS}:
        raise Mistake(f"{key} takes one value, not a list")
    return (container or list)(scalar(key, text, folder, names) for text, folder in texts)


def scalar(key: str, text: str, folder: str, names: set[str]) -> Any:
    if text == "" and names & {"nonetype", "none", "optional"} and "str" not in names:
        return None
    if "path" in names:
        return Path(folder, os.path.expanduser(text))
    if "str" in names:
        return text
    readers: dict[str, Callable[[str], Any]] = {"int": int, "float": float, "bool": lambda t: TRUTHS[t.lower()]}
    wanted = [name for name in readers if name in names]
    for name in wanted:
        try:
            return readers[name](text)
        except (ValueError, KeyError):
            pass
    if wanted:
        raise Mistake(f'{key} takes {WORDS[wanted[-1]]}, not "{text}"')
    if re.fullmatch(r"-?(0|[1-9][0-9]*)", text):
        return int(text)
    if re.fullmatch(r"-?(0|[1-9][0-9]*)?(\.[0-9]+([eE][-+]?[0-9]+)?|(?<=[0-9])[eE][-+][0-9]+)", text):
        return float(text)
    return TRUTHS[text.lower()] if text.lower() in ("true", "false") else text
