"""Data moves one way, and nothing imports upward."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest

from tests.lab.layout import CHECKOUT

PACKAGE = CHECKOUT / "components"
MAY_IMPORT = {
    "spec": set(),
    "render": {"spec"},
    "transport": set(),
    "operations": {"spec", "render", "transport"},
}
IO = {"subprocess", "socket", "os", "pathlib", "shutil", "tempfile", "requests", "urllib3", "paramiko", "winrm"}


def imports(folder):
    """Each file with each name that it imports, lazily or not."""
    files = sorted((PACKAGE / folder).rglob("*.py"))
    assert files
    for file in files:
        package = ".".join(["kubehatch", *file.parent.relative_to(PACKAGE).parts])
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                base = [resolve_name("." * node.level + (node.module or ""), package)] if hasattr(node, "level") else []
                yield from ((file, ".".join([*base, alias.name]).split(".")) for alias in node.names)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_no_pulumi_and_only_the_layers_below(layer):
    allowed = MAY_IMPORT[layer] | {layer}
    assert not [
        (file.name, name)
        for file, name in imports(layer)
        if name[0].startswith("pulumi") or (name[0] == "kubehatch" and name[1] not in allowed)
    ]


@pytest.mark.parametrize("layer", ["spec", "render"])
def test_a_pure_layer_imports_nothing_that_does_io(layer):
    assert not [(file.name, name) for file, name in imports(layer) if name[0] in IO]


def test_only_machines_knows_the_libvirt_provider():
    assert {file.parent.name for file, name in imports(".") if name[0] == "pulumi_libvirt"} == {"machines"}


def test_no_modules_import_each_other_even_lazily():
    """A provider's threads import side by side, and two that enter a cycle at once get a module that is half made."""
    graph = TopologicalSorter()
    for file, name in imports("."):
        module = file.relative_to(PACKAGE).with_suffix("").parts
        # Only a call of `systems.of` loads what that module names. A dataclass's field loads its type at once.
        if name[0] == "kubehatch" and module != ("operations", "systems"):
            graph.add(module, tuple(name[1:]), tuple(name[1:-1]))
    order = list(graph.static_order())
    assert order.index(("transport", "ssh")) < order.index(("transport", "programs"))


def test_planning_and_rendering_do_not_load_pulumi():
    code = "import sys, kubehatch.render.kubeadm; kubehatch.ClusterSpec(); sys.exit('pulumi' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
