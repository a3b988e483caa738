"""TPipe, its queues and its buffers."""

from typing import Any

from toprope.compat.asc.language import dtypes, enums
from toprope.compat.asc.language.calls import Object, call
from toprope.compat.asc.language.dtypes import DataType
from toprope.compat.asc.language.functions import method
from toprope.compat.asc.language.kernel import current_kernel
from toprope.compat.asc.language.tensors import LocalTensor, View, space_of
from toprope.compat.asc.language.values import integer


def _depth(depth: Any) -> int:
    if not isinstance(depth, int) or depth < 0:
        raise TypeError(
            f"a queue's depth, or a pool's number of buffers, must be a compile-time integer, 0 or more, got {depth!r}"
        )
    return int(depth)


class _Memory(Object):
    """It gives out tensors."""

    def _tensor(self, name: str, *arguments: Any) -> LocalTensor:
        return LocalTensor.viewing(View(call(name, self, *arguments)))

    def _take(self, name: str, dtype: Any, tensor: Any) -> LocalTensor | None:
        """Given a tensor, it points that at the buffer."""
        tensor = dtype if isinstance(dtype, LocalTensor) else tensor
        if tensor is None:
            return self._tensor(name, dtypes.checked(dtype))
        tensor.view.set(View(call(name, self, tensor.dtype, tensor if tensor.leaves() else None, form=1)))
        return None

    def alloc_tensor(self, dtype: Any = None, tensor: Any = None) -> LocalTensor | None:
        return self._take("AllocTensor", dtype, tensor)

    def deque(self, dtype: Any = None, *positions: Any, tensor: Any = None) -> LocalTensor | None:
        return self._take("DeQue", dtype, tensor)

    enque = method("TQue", "EnQue")
    free_tensor = method("TQue", "FreeTensor")


class TQueBind(_Memory):
    def __init__(self, src: Any, dst: Any, depth: int = 1, mask: int = 0) -> None:
        spaces = space_of(src), space_of(dst)
        lies_at_target = src.name == "GM" or (dst.name != "GM" and spaces[0] != spaces[1] and src.name != "CO1")
        super().__init__("TQueBind", src, dst, _depth(depth), space=spaces[lies_at_target])

    free_all_event = method("TQue", "FreeAllEvent")
    get_tensor_count_in_que = method("TQue", "GetTensorCountInQue")
    has_idle_buffer = method("TQue", "HasIdleBuffer")
    has_tensor_in_que = method("TQue", "HasTensorInQue")
    vacant_in_que = method("TQue", "VacantInQue")


class TQue(TQueBind):
    def __init__(self, pos: Any = enums.TPosition.VECIN, depth: int = 1, mask: int = 0) -> None:
        _Memory.__init__(self, "TQue", pos, _depth(depth), space=space_of(pos))


class TBuf(_Memory):
    def __init__(self, pos: Any = enums.TPosition.VECCALC) -> None:
        super().__init__("TBuf", pos, space=space_of(pos))

    def get(self, dtype: DataType, len: Any = None) -> LocalTensor:
        return self._tensor("Get", dtypes.checked(dtype), None if len is None else integer(len, "the length"))

    def get_with_offset(self, size: Any, buf_offset: Any, dtype: DataType) -> LocalTensor:
        arguments = integer(size, "the size"), integer(buf_offset, "the offset")
        return self._tensor("GetWithOffset", *arguments, dtypes.checked(dtype))


class _Pipe(Object):
    init_buffer = method("TPipe", "InitBuffer")
    init_buf_pool = method("TPipe", "InitBufPool")
    fetch_event_id = method("TPipe", "FetchEventID")
    alloc_event_id = method("TPipe", "AllocEventID")
    release_event_id = method("TPipe", "ReleaseEventID")

    def _hand_back(self, name: str) -> None:
        current_kernel().hands_memory_back = True
        current_kernel().require_stable_memory()
        call(name, self)

    def init(self) -> None:
        self._hand_back("Init")

    def reset(self) -> None:
        self._hand_back("Reset")

    def destroy(self) -> None:
        self._hand_back("Destroy")


class TPipe(_Pipe):
    def __init__(self) -> None:
        kernel = current_kernel()
        if kernel.user_has_pipe:
            kernel.hands_memory_back = True
            kernel.require_stable_memory()
            self.ir = call("TPipe", form=1)
        else:
            self.ir = kernel.pipe
        kernel.user_has_pipe = True


def get_tpipe_ptr() -> _Pipe:
    return _Pipe.holding(current_kernel().pipe)


class TBufPool(Object):
    def __init__(self, pos: Any = enums.TPosition.VECCALC, buf_id_size: int = 4) -> None:
        super().__init__("TBufPool", enums.checked(pos, enums.TPosition), _depth(buf_id_size))

    init_buffer = _Pipe.init_buffer
    init_buf_pool = _Pipe.init_buf_pool
    reset = method("TBufPool", "Reset")


class LocalMemAllocator(Object):
    """It counts from address 0, whatever a TPipe has taken."""

    def __init__(self, hardware: Any = None) -> None:
        kind = None if hardware is None else enums.checked(hardware, enums.declared("Hardware"))
        super().__init__("LocalMemAllocator", kind)

    get_cur_addr = method("LocalMemAllocator", "GetCurAddr")

    def alloc(self, pos: Any, data_type: DataType, tile_size: Any) -> LocalTensor:
        arguments = pos, dtypes.checked(data_type), integer(tile_size, "the size")
        return LocalTensor.viewing(View(call("Alloc", self, *arguments, space=space_of(pos))))


class TQueSync(Object):
    def __init__(self, src: Any, dst: Any) -> None:
        super().__init__("TQueSync", *(enums.checked(pipe, enums.PipeID) for pipe in (src, dst)))

    set_flag = method("TQueSync", "SetFlag")
    wait_flag = method("TQueSync", "WaitFlag")
