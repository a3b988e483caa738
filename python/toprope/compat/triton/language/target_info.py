"""`triton.language.target_info`: which back end compiles the kernel. It is Ascend's, on a GPU too."""

from toprope.compat.triton.backends.ascend.driver import NPUDriver

current_target = NPUDriver().get_current_target


def is_cuda() -> bool:
    return False


is_hip = is_hip_cdna3 = is_hip_cdna4 = is_cuda


def cuda_capability_geq(major: int, minor: int = 0) -> bool:
    return False
