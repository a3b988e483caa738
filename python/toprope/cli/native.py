"""A program made of C++ or .asc sources with their own `main`."""

import argparse
import os
import shutil

from toprope import _core
from toprope.errors import Error

SUFFIXES = (".asc", ".cc", ".cce", ".cpp", ".cxx")


def is_source(path: str) -> bool:
    return path.lower().endswith(SUFFIXES)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for C++ and .asc sources; the program's own arguments follow `--`")
    for flag, destination, meaning in (
        ("-I", "include_dirs", "FOLDER: look for headers there"),
        ("-D", "defines", "NAME[=VALUE]: define a macro, for host code and kernels"),
        ("-L", "library_dirs", "FOLDER: look for libraries there"),
        ("-l", "libraries", "NAME: link with a library"),
        ("--op", "operators", "FOLDER: the operators there answer to their aclnn names"),
    ):
        metavar, _, text = meaning.partition(": ")
        group.add_argument(flag, dest=destination, action="append", default=[], metavar=metavar, help=text)


def has_options(options: argparse.Namespace) -> bool:
    return any((options.include_dirs, options.defines, options.library_dirs, options.libraries, options.operators))


def command(options: argparse.Namespace) -> list[str]:
    """Build the program, or take it from the cache. Its options may stand among the sources too."""
    words = [*options.program, "--"]
    end = words.index("--")
    parser = argparse.ArgumentParser(prog="toprope", add_help=False, allow_abbrev=False)
    add_arguments(parser)
    options, sources = parser.parse_known_args(words[:end], options)
    for source in sources:
        if not is_source(source):
            raise Error(
                f"'{source}' is no C++ or .asc source; put Toprope's options before the sources, "
                "and the program's own arguments after `--`"
            )
    folders = [os.path.abspath(folder) for folder in options.library_dirs]
    link_flags = [flag for folder in folders for flag in (f"-L{folder}", "-Xlinker", f"-rpath={folder}")]
    program = _core.project.build_program(
        sources=[os.fsencode(source) for source in sources],
        options=_with_prefix("-I", options.include_dirs) + _with_prefix("-D", options.defines),
        operators=_with_prefix("", options.operators),
        link_flags=_with_prefix("", link_flags) + _with_prefix("-l", options.libraries),
    )
    os.environ["TOPROPE_BUILD_COMPILES"] = str(_core.compile_count())
    return [_executable(program), *words[end + 1 : -1]]


def _with_prefix(prefix: str, words: list[str]) -> list[bytes]:
    return [os.fsencode(prefix + word) for word in words]


def _executable(program: "_core.project.Program") -> str:
    if program.is_kept:
        os.chmod(program.path, 0o700)
        return os.fsdecode(program.path)
    # With no usable cache the file goes with `program`; this copy lasts as long as the process.
    descriptor = os.memfd_create("program", 0)
    with open(program.path, "rb") as file, open(descriptor, "wb", closefd=False) as copy:
        shutil.copyfileobj(file, copy)
    return f"/proc/{os.getpid()}/fd/{descriptor}"
