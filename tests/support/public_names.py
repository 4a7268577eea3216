"""The Python names that programs may rely on. Run as a module, it prints today's."""

import ast
import inspect
from importlib import import_module

import django

PUBLIC = [
    "agent.tool",
    "agent.toolbox",
    "agent.workspace",
    "agent.events",
    "providers.protocol",
    "providers.catalog",
    "providers.transport",
    "providers.replies",
    "chat.commands",
    "cli",
    "asgi",
]


def parameters_of(value):
    """`*` marks one that is given by name, and `=` an optional one. None for a plain value."""
    if not getattr(value, "__module__", "").startswith("loomweb") or not (
        inspect.isclass(value) or inspect.isfunction(inspect.unwrap(value))
    ):
        return None
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:
        return None
    return [
        ("*" if p.kind == p.KEYWORD_ONLY else "")
        + p.name
        + ("" if p.default is p.empty and "VAR" not in p.kind.name else "=")
        for p in parameters
    ]


def names_in(module):
    """Those that the module defines itself, and the members of its classes."""
    names = {}
    for node in ast.parse(inspect.getsource(module)).body:
        targets = getattr(node, "targets", [getattr(node, "target", node)])
        for name in filter(None, (getattr(t, "id", getattr(t, "name", "")) for t in targets)):
            names[name] = parameters_of(value := getattr(module, name))
            for member in node.body if isinstance(node, ast.ClassDef) else ():
                if isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef):
                    names[f"{name}.{member.name}"] = parameters_of(getattr(value, member.name))
    return {name: parameters for name, parameters in names.items() if "._" not in name}


if __name__ == "__main__":
    django.setup()
    for path in PUBLIC:
        for name, parameters in names_in(import_module(f"loomweb.{path}")).items():
            print(f"{path}:{name}" + ("" if parameters is None else f"({', '.join(parameters)})"))
