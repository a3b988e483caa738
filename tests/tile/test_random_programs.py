"""Compiled random programs give what the interpreter gives. TOPROPE_FUZZ_SEEDS=100:900 tries other seeds."""

import os

import pytest

from support.random_programs import ColumnProgram, PaddedProgram, PairedProgram, compare_with_interpreter
from support.wrapping_programs import compare_where_offsets_wrap

SEEDS = range(*map(int, os.environ.get("TOPROPE_FUZZ_SEEDS", "0:24").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program_matches_the_interpreter(seed, device):
    compare_with_interpreter(seed, device)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_a_program_that_masks_its_tiles_matches_the_interpreter(seed, device):
    compare_with_interpreter(seed, device, PaddedProgram)


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_a_program_on_pairs_matches_the_interpreter(seed, device):
    compare_with_interpreter(seed, device, PairedProgram)


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_programs_on_columns_match_the_interpreter(seed, device):
    compare_with_interpreter(seed, device, ColumnProgram)


@pytest.mark.parametrize("seed", SEEDS)
def test_offsets_and_masks_that_wrap_match_the_interpreter(seed, device):
    compare_where_offsets_wrap(seed, device)


def test_a_program_long_enough_to_be_split_into_functions(device):
    compare_with_interpreter(1, device, PaddedProgram, steps=90)
