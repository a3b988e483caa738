"""The fused cells that torch's LSTM and GRU call on any accelerator. Torch has kernels of them for CUDA only."""

from typing import Any

import torch


def _biased(gates: Any, bias: Any) -> Any:
    return gates if bias is None else gates + bias


def _lstm_cell(inputs: Any, hidden: Any, cell: Any, input_bias: Any = None, hidden_bias: Any = None) -> Any:
    gates = _biased(inputs, input_bias) + _biased(hidden, hidden_bias)
    admit, keep, candidate, emit = gates.chunk(4, 1)
    cell = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell, gates.new_empty(0)


def _gru_cell(inputs: Any, hidden: Any, state: Any, input_bias: Any = None, hidden_bias: Any = None) -> Any:
    inputs, hidden = _biased(inputs, input_bias).chunk(3, 1), _biased(hidden, hidden_bias).chunk(3, 1)
    reset, keep = ((inputs[gate] + hidden[gate]).sigmoid() for gate in (0, 1))
    candidate = (inputs[2] + reset * hidden[2]).tanh()
    return candidate + keep * (state - candidate), state.new_empty(0)


_library = torch.library.Library("aten", "IMPL")


def register() -> None:
    # Above autograd, their gradients follow from their operators', and need no workspace.
    for key in ("AutogradPrivateUse1", "PrivateUse1"):
        _library.impl("_thnn_fused_lstm_cell", _lstm_cell, key)
        _library.impl("_thnn_fused_gru_cell", _gru_cell, key)
