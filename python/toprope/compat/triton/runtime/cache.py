"""`triton.runtime.cache`: folders of files by key, for libraries' own use. Compiled kernels are in Toprope's cache."""

import base64
import importlib
import json
import os
import tempfile
from typing import Any

from toprope.compat.triton import knobs


class FileCacheManager:
    def __init__(self, key: str, override: bool = False, dump: bool = False) -> None:
        self.key = key
        root = knobs.cache.dump_dir if dump else knobs.cache.override_dir if override else knobs.cache.dir
        self.cache_dir = os.path.join(root, key)
        self.lock_path = self._make_path("lock")
        os.makedirs(self.cache_dir, exist_ok=True)

    def _make_path(self, filename: str) -> str:
        return os.path.join(self.cache_dir, filename)

    def has_file(self, filename: str) -> bool:
        return os.path.exists(self._make_path(filename))

    def get_file(self, filename: str) -> str | None:
        return self._make_path(filename) if self.has_file(filename) else None

    def put(self, data: Any, filename: str, binary: bool = True) -> str:
        with tempfile.NamedTemporaryFile(dir=self.cache_dir, delete=False) as file:
            file.write(data if isinstance(data, bytes) else str(data).encode())
        os.replace(file.name, self._make_path(filename))
        return self._make_path(filename)

    def get_group(self, filename: str) -> dict[str, str] | None:
        if not (path := self.get_file(f"{filename}.group")):
            return None
        with open(path) as file:
            return {name: member for name, member in json.load(file).items() if os.path.exists(member)}

    def put_group(self, filename: str, group: dict[str, str]) -> str:
        return self.put(json.dumps(group), f"{filename}.group")


CacheManager = FileCacheManager


def get_cache_manager(key: str) -> FileCacheManager:
    """`key` is hexadecimal. TRITON_CACHE_MANAGER may name another class, as `module:Class`."""
    module, _, name = os.environ.get("TRITON_CACHE_MANAGER", f"{__name__}:FileCacheManager").partition(":")
    return getattr(importlib.import_module(module), name)(base64.b32encode(bytes.fromhex(key)).decode().rstrip("="))
