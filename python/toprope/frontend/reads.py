"""When a kernel's compiled code is stale: once anything that it can read from outside itself has another state."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from toprope._core import watch
from toprope.frontend import state
from toprope.frontend.survey import Survey

# A name in a namespace that a walk read, although the kernel's code does not show it.
Read = tuple[dict[str, Any], str]


class Watch(watch.Watch):
    """`key(constants)` gives bytes that tell constant arguments apart. It first calls `forget` if the code is stale."""

    def __init__(self, function: Any, forget: Callable[[], None]) -> None:
        self.function, self._forget = function, forget
        self._hidden: dict[tuple[int, str], Read] = {}
        self._named_by_keys: list[Any] = []  # No other object may take the address of one.
        self._kinds_read, self._kinds_passed = state.Kinds(state.kind_when_read), state.Kinds(state.kind_when_passed)
        super().__init__(self._kinds_passed)

    def include(self, reads: Iterable[Read]) -> None:
        self._hidden |= {(id(namespace), name): (namespace, name) for namespace, name in reads}

    def _survey(self) -> None:
        survey = Survey(self._kinds_read)
        survey.add_function(self.function)
        for read in self._hidden.values():
            survey.add_entry(*read)
        self._reads = survey.finish()

    def _renew(self) -> None:
        self._forget()
        self._of_constants.clear()
        self._named_by_keys.clear()
        self._survey()

    def compiled(self, key: bytes, constants: Sequence[Any], named: Mapping[str, Any] = MappingProxyType({})) -> None:
        """Call it after each walk, since what the walk itself changed does not make its code stale.

        Of a constant that is `named` as a parameter and counts by its address, only what the kernel reads is watched.
        """
        self._survey()
        if not (objects := self._objects_in(constants)):
            return
        self._named_by_keys += objects
        survey = Survey(self._kinds_read)
        by_address = {id(x) for x in objects if self._kinds_passed[type(x)].parts is None}
        followed = {name: value for name, value in named.items() if id(value) in by_address}
        if followed:
            survey.add_function(self.function, followed)
        for each in objects:
            if id(each) not in by_address:
                survey.add_code_of([each])
            elif not any(each is value for value in followed.values()):
                survey.add_value(each)
        if snapshot := survey.finish():
            self._of_constants[key] = snapshot
