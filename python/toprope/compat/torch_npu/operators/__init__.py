"""The vendor's fused operators that tests use as references, in plain torch. Each computes in fp32 and rounds once."""

from toprope.compat.torch_npu.operators import (  # noqa: F401
    activations,
    attention,
    caches,
    casts,
    gating,
    grouped_matmul,
    inference_attention,
    matmuls,
    norms,
    quantization,
    rotary,
    routing,
)
from toprope.compat.torch_npu.operators.registry import OPERATORS

__all__ = ["OPERATORS"]
