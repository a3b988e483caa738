"""Presses Ctrl-C while PyTorch waits for a GPU kernel that would never end. It needs a process of its own."""

import os
import signal
import threading

import pytest
import torch

import toprope
from robustness.interrupted import count_up, library


def flag_of(ends):
    return torch.tensor([ends] + [0] * 23, dtype=torch.int32).cuda()


def assert_ends_when_told(launch):
    launch(flag := flag_of(ends=True))
    toprope.synchronize()
    assert flag[8] == 4


@pytest.mark.parametrize("launch", [library.read_values[4], library.add_atomically[4], library.meet[4], count_up[(4,)]])
def test_it_stops_the_kernel_and_says_so_and_the_next_launch_works(launch):
    assert_ends_when_told(launch)
    launch(flag := flag_of(ends=False))
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        flag.cpu().tolist()
    with pytest.raises(toprope.KernelError, match="stopped by Ctrl-C"):
        toprope.synchronize()
    assert_ends_when_told(launch)
