"""What this machine's CPU is good at."""

import platform

import torch


def has_onednn() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64") and hasattr(torch.ops.mkldnn, "_linear_pointwise")


def multiplies_bfloat16() -> bool:
    """In hardware, at twice the speed of float32 or more. Any other CPU converts it first, and is slower."""
    return has_onednn() and torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
