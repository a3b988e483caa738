"""What the three Python languages share: a kernel's lifetime, its errors, and lists in run-time loops."""

import gc
import sys
import weakref

import pytest

import toprope
from support.languages import LANGUAGES, results


@LANGUAGES
def test_a_kernel_with_captured_variables_is_collected(language):
    kernel, launch = language(lambda n: [n])
    assert results(launch, 1) == [3]
    gone = weakref.ref(kernel)
    del kernel, launch
    gc.collect()
    assert gone() is None


@LANGUAGES
def test_an_error_of_a_later_compile_has_no_frames_of_toprope(language):
    divisor = 1
    _, launch = language(lambda n: [6 // divisor])
    assert results(launch, 1) == [6]
    divisor = 0
    with pytest.raises(toprope.CompileError, match="by zero") as caught:
        results(launch, 1)
    assert sys.version_info < (3, 11) or {entry.path.name for entry in caught.traceback} == {
        "test_frontend.py",
        "languages.py",
    }


def add_to_first(numbers, amount):
    numbers[0] = numbers[0] + amount


@LANGUAGES
def test_a_helper_changes_its_callers_list_in_a_loop(language):
    loop, add = language.loop, language.device_function(add_to_first)

    def values(n):
        totals = [n]
        for i in loop(n):
            fresh = [i]
            add(fresh, 10)
            add(totals, fresh[0])
        return totals

    assert results(language(values)[1], 1) == [3 + 10 + 11 + 12]


@LANGUAGES
def test_a_list_with_two_names_cannot_be_carried_as_both(language):
    loop = language.loop

    def values(n):
        first = [n]
        second = first
        for i in loop(n):
            first[0] = i
        return second

    with pytest.raises(toprope.CompileError, match=r"`second` holds a list that line \d+ changes under another name"):
        results(language(values)[1], 1)


@LANGUAGES
def test_a_run_time_loop_cannot_append_to_an_older_list(language):
    loop = language.loop

    def values(n):
        items = []
        for i in loop(n):
            items.append(i)
        return [len(items)]

    with pytest.raises(toprope.CompileError, match="`append` changes a list from outside a run-time loop"):
        results(language(values)[1], 1)
