"""The folders of src/ are layers: no two include each other, directly or by way of others."""

import graphlib
import re

from support.devices import ROOT


def test_no_includes_run_both_ways():
    source = ROOT / "src"
    uses = {folder.name: set() for folder in source.iterdir()}
    for path in source.rglob("*.[ch]*"):
        folder = path.relative_to(source).parts[0]
        included = re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE)
        uses[folder] |= {name.split("/")[0] for name in included if (source / name).exists()} - {folder}
    order = list(graphlib.TopologicalSorter(uses).static_order())
    assert order.index("support") < order.index("watch") < order.index("check")
    assert not any("check" in uses[folder] for folder in uses.keys() - {"bindings"})
