"""The Python front end that Triton, PyPTO and pyasc share.

A kernel's body is interpreted once, at compile time. Plain Python values compute as in Python. A language's run-time
values (`Staged`) record IR through their own operators and functions. Control flow that depends on one becomes an IR
region, and the variables that it changes are carried through it.

    with Trace(language, name) as trace:      # errors leave it with the user's file and line
        x = wrap(trace.builder.param(...))
        walk(Source(function), [x], {})
        return trace.builder.finish()
"""

from toprope.frontend.control import RuntimeLoop, branch, counted_loop, while_loop
from toprope.frontend.language import Language, Staged
from toprope.frontend.source import Source
from toprope.frontend.statements import walk
from toprope.frontend.trace import Trace, Variable, builder, current_trace, is_tracing, note_read

__all__ = [
    "Language",
    "RuntimeLoop",
    "Source",
    "Staged",
    "Trace",
    "Variable",
    "branch",
    "builder",
    "counted_loop",
    "current_trace",
    "is_tracing",
    "note_read",
    "walk",
    "while_loop",
]
