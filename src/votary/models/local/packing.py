"""Faster linear layers for a few rows at a time on an x86 CPU."""

import platform

import torch

_TYPICAL_ROWS = 8
# Some architectures read other layers' weights directly, which a packed layer does not allow.
_CALLED = ("q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj", "lm_head")


class PackedLinear(torch.nn.Module):
    """A linear layer whose weights are laid out for the CPU once. torch's own does that anew at every call."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), _TYPICAL_ROWS)
        self.bias = layer.bias

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        output: torch.Tensor = torch.ops.mkldnn._linear_pointwise(rows, self.weight, self.bias, "none", [], "")
        return output


def pack_linear_layers(model: torch.nn.Module) -> None:
    """Swap in packed layers where torch can. The precision stays float32."""
    if platform.machine().lower() not in ("x86_64", "amd64") or not hasattr(torch.ops.mkldnn, "_linear_pointwise"):
        return
    for parent in [module for module in model.modules() if list(module.children())]:
        for name, layer in list(parent.named_children()):
            if name in _CALLED and type(layer) is torch.nn.Linear and _is_cpu_float(layer.weight):
                setattr(parent, name, PackedLinear(layer))


def _is_cpu_float(weight: torch.Tensor) -> bool:
    return weight.device.type == "cpu" and weight.dtype == torch.float32
