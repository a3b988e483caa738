"""Looks names up in the schema of Ascend C, whose rows are in device/ascendc/instructions.def."""

import re
from functools import cache
from typing import Any

from toprope._core import schema


def key_of(name: str) -> str:
    """What `src0_blk_stride` and `src0BlkStride` have in common."""
    return name.replace("_", "").lower()


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z]|\d[A-Z]{2})|(?<=[A-Z0-9])(?=[A-Z][a-z])", "_", name).lower()


@cache
def rows() -> dict[str, Any]:
    return {row.name: row for row in schema.rows()}


@cache
def enums() -> dict[str, Any]:
    return {each.name: each for each in schema.enums()}


@cache
def records() -> dict[str, Any]:
    return {each.name: each for each in schema.records()}


@cache
def aliases() -> dict[str, str]:
    """For the key of each second spelling, the key of the first."""
    return {key_of(alias): key_of(name) for alias, name in schema.aliases()}


declare = schema.declare
