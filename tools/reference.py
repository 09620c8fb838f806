"""An nbdev processor that turns each exported cell into its reference entries, with the source folded below them.

nbdev's own entries come in reverse order, leave out methods, and need every module to be run.
"""

import ast
import re
from collections.abc import Iterator
from textwrap import dedent
from typing import Any

Definition = ast.FunctionDef | ast.ClassDef
_INHERITED: dict[str, list[str]] = {}


def _python(code: str) -> str:
    return f"``` python\n{code}\n```"


def _signature(node: Definition, lines: list[str]) -> list[str]:
    first = min(part.lineno for part in [node, *node.decorator_list])
    return lines[first - 1 : node.body[0].lineno - 1]


def _parameters(node: ast.ClassDef, lines: list[str]) -> list[str]:
    "A class's fields and constructor, with those of a private base class, which has no entry of its own."
    found = [line for base in node.bases for line in _INHERITED.get(ast.unparse(base), [])]
    for member in node.body:
        if isinstance(member, ast.AnnAssign | ast.Assign):
            found += lines[member.lineno - 1 : member.end_lineno]
        elif isinstance(member, ast.FunctionDef) and member.name == "__init__":
            found += _signature(member, lines)
    return found


def _head(node: Definition, lines: list[str]) -> str:
    "A definition as it is written, with the comments on its parameters and without its body."
    head = _signature(node, lines) + (_parameters(node, lines) if isinstance(node, ast.ClassDef) else [])
    return dedent(re.sub(r"  # (noqa|type:).*", "", "\n".join(head))).rstrip()


def _entries(nodes: list[ast.stmt], lines: list[str], owner: str = "") -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.ClassDef) and node.name.startswith("_"):
            _INHERITED[node.name] = _parameters(node, lines)
        elif isinstance(node, Definition) and not node.name.startswith("_"):
            docstring = ast.get_docstring(node)
            if owner and not docstring:
                continue  # it only fills in a method of its base class
            yield f"#### {owner}.{node.name}" if owner else f"### {node.name}"
            yield _python(_head(node, lines))
            yield docstring or ""
            if isinstance(node, ast.ClassDef):
                yield from _entries(node.body, lines, node.name)


def show_exports(cell: Any) -> None:
    "`#| exports` shows the source unfolded."
    directives = set(cell.directives_)
    if cell.cell_type != "code" or not directives & {"export", "exports", "default_exp"}:
        return
    nodes = ast.parse(cell.source).body
    if all(isinstance(node, ast.Import | ast.ImportFrom | ast.If) for node in nodes):
        del cell["source"]
        return
    source = f"<details{' open' * ('exports' in directives)}><summary>Source</summary>\n\n{_python(cell.source)}"
    cell.source = "\n\n".join([*_entries(nodes, cell.source.splitlines()), source, "</details>"])
    cell.cell_type, cell.directives_ = "markdown", {}
    for name in "outputs", "execution_count":
        cell.pop(name, None)
