"""An nbdev processor that turns each exported cell into its reference entries, with the source folded below them.

nbdev's own entries come in reverse order, leave out methods, and need every module to be run.
"""

import ast
from collections.abc import Iterator
from textwrap import dedent
from typing import Any

Definition = ast.FunctionDef | ast.ClassDef


def _python(code: str) -> str:
    return f"``` python\n{code}\n```"


def _head(node: Definition, lines: list[str]) -> str:
    "A signature as it is written, with the comments on its parameters. A class has its fields and constructor too."
    head = lines[node.lineno - 1 : node.body[0].lineno - 1]
    for member in node.body if isinstance(node, ast.ClassDef) else []:
        if isinstance(member, ast.AnnAssign | ast.Assign):
            head += lines[member.lineno - 1 : member.end_lineno]
        elif isinstance(member, ast.FunctionDef) and member.name == "__init__":
            head += lines[member.lineno - 1 : member.body[0].lineno - 1]
    return dedent("\n".join(line.split("  # noqa")[0] for line in head)).rstrip()


def _entries(nodes: list[ast.stmt], lines: list[str], owner: str = "") -> Iterator[str]:
    for node in nodes:
        if isinstance(node, Definition) and not node.name.startswith("_"):
            docstring = ast.get_docstring(node)
            if owner and not docstring:
                continue  # it only fills in a method of its base class
            yield f"#### {owner}.{node.name}" if owner else f"### {node.name}"
            is_property = any("property" in ast.unparse(decorator) for decorator in node.decorator_list)
            yield _python("@property\n" * is_property + _head(node, lines))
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
