"""Fails if files of src/, or its top-level folders, import each other in a circle.

A name counts as imported from the file that defines it, whichever modules pass it on. Tests are left out.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

Name = tuple[str, ...]
SOURCE = Path(__file__).resolve().parent.parent / "src"
USE = re.compile(r"(pub(?:\(\w+\))? )?\buse ([^;]+);")


def code_of(file: Path) -> str:
    """The text of a file, without its comments, its strings and its module of tests."""
    text = re.split(r"#\[cfg\((?:test|all\(test, .*\))\)\]\nmod \w+ \{", file.read_text())[0]
    return re.sub(r"""//[^\n]*|'(?:\\.|[^'\\])'|"(?:\\.|[^"\\])*\"""", "", text, flags=re.DOTALL)


def names_in(tree: str) -> Iterator[tuple[str, Name]]:
    """Each local name that a `use` declares, with its path."""
    if group := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        items = ",".join(group[1] + item.strip() for item in group[2].split(",") if item.strip())
        yield from names_in(tree[: group.start()] + items + tree[group.end() :])
        return
    for item in tree.split(","):
        path, _, alias = item.strip().partition(" as ")
        parts = tuple(path.removesuffix("::self").split("::"))
        yield alias or parts[-1], parts


FILES = {
    tuple(part for part in file.relative_to(SOURCE).with_suffix("").parts if part not in ("mod", "lib")): file
    for file in SOURCE.rglob("*.rs")
}
CODE = {module: code_of(file) for module, file in FILES.items()}
DECLARED = {module: [it for use in USE.finditer(code) for it in names_in(use[2])] for module, code in CODE.items()}
ITEM = re.compile(r"^pub (?:const fn|const|static|fn|struct|enum|trait|type|mod) (\w+)", re.MULTILINE)


def uses_of(module: Name) -> dict[str, Name]:
    """The path of each name that a module imports. A glob, which must be of a child, brings all that that offers."""
    uses = dict(DECLARED[module])
    for name, path in DECLARED[module]:
        if name == "*" and path[0] == "self":
            child = module + path[1:-1]
            passed = [it for use in USE.finditer(CODE[child]) if use[1] for it, _ in names_in(use[2])]
            uses |= {it: (*path[:-1], it) for it in passed + ITEM.findall(CODE[child])}
    return uses


USES = {module: uses_of(module) for module in FILES}


def home_of(module: Name, path: Name) -> tuple[Name, bool] | None:
    """The module that defines `path` as `module` writes it, and whether the path names that module itself."""
    for place, part in enumerate(path):
        if part in ("crate", "super", "self"):
            module = {"crate": (), "super": module[:-1], "self": module}[part]
        elif (*module, part) in FILES:
            module = (*module, part)
        elif part in USES[module] and USES[module][part][0] != part:
            return home_of(module, USES[module][part] + path[place + 1 :])
        else:
            return (module, False) if place > 0 else None
    return module, True


def imports_of(module: Name) -> set[Name]:
    """The modules whose items the code of `module` names. To pass an item on is not to use it."""
    paths = [tuple(path.split("::")) for path in re.findall(r"(?<![\w.:])\w+(?:::\w+)*", USE.sub("", CODE[module]))]
    paths += [path for use in USE.finditer(CODE[module]) if not use[1] for _, path in names_in(use[2])]
    homes = (home_of(module, path) for path in set(paths))
    return {home[0] for home in homes if home and not home[1]} - {module}


def circles_of(graph: dict[Name, set[Name]]) -> Iterator[str]:
    """Takes circles out of the graph until none is left."""
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            yield " imports ".join("::".join(module) or "lib" for module in circle)
            graph[circle[0]].discard(circle[1])


files = {module: imports_of(module) for module in FILES}
folders: dict[Name, set[Name]] = {}
for importer, imported in files.items():
    folders.setdefault(importer[:1], set()).update(it[:1] for it in imported if it[:1] != importer[:1])
circles = [*circles_of(files), *circles_of(folders)]
print(*circles, f"{len(FILES)} files, {len(circles)} circles of imports", sep="\n")
sys.exit(bool(circles))
