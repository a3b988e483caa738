"""`torch_npu._inductor`: torch.compile's default back end on npu tensors. Programs need not import it.

Inductor can generate no code for the npu, so such a graph is traced as usual and then runs on torch's operators.
"""

import functools
import sys
from typing import Any

import torch

from toprope.compat import imports


def _install() -> None:
    imports.after_import("torch._dynamo.device_interface", _describe_device_to_dynamo)
    imports.after_import("torch._inductor.compile_fx", _bypass_code_generation)


def _uses_npu(graph: Any, inputs: list[Any]) -> bool:
    nodes = (node for part in graph.modules() if hasattr(part, "graph") for node in part.graph.nodes)
    values = [inputs, [node.meta.get("example_value", node.meta.get("val")) for node in nodes]]
    return torch.utils._pytree.tree_any_only(torch.Tensor, lambda tensor: tensor.device.type == "npu", values)


def _bypass_code_generation() -> None:
    module: Any = sys.modules["torch._inductor.compile_fx"]
    generate = module.compile_fx

    @functools.wraps(generate)
    def compile_fx(graph: Any, inputs: list[Any], *args: Any, **kwargs: Any) -> Any:
        if _uses_npu(graph, inputs):
            return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)
        return generate(graph, inputs, *args, **kwargs)

    module.compile_fx = compile_fx


def _describe_device_to_dynamo() -> None:
    device_interface = sys.modules["torch._dynamo.device_interface"]
    names = """
        current_device current_stream device device_count get_device_properties is_available is_bf16_supported
        memory_allocated set_device set_stream stream synchronize
    """.split()  # noqa: SIM905
    members = {name: staticmethod(getattr(torch.npu, name)) for name in names}
    members |= {"Event": torch.npu.Event, "Stream": torch.npu.Stream, "Worker": torch.npu}
    interface = type("NpuInterface", (device_interface.DeviceInterface,), members)
    for name in ("npu", *(f"npu:{index}" for index in range(torch.npu.device_count()))):
        device_interface.register_interface_for_device(name, interface)
