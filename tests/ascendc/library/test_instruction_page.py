"""docs/instructions.md says what the schema says, and every name on it exists."""

from support import instruction_page
from support.ascendc import load_text


def test_the_page_follows_the_schema():
    assert instruction_page.PAGE.read_text() == instruction_page.page(), "run python tests/support/instruction_page.py"


def test_every_name_is_declared():
    names = sorted(set(instruction_page.names()))
    assert len(names) > 200
    uses = "".join(f"#ifndef {name}\nusing ::{name};\n#endif\n" for name in names)
    source = f'#include "lib/matmul_intf.h"\nusing namespace AscendC;\nnamespace uses {{\n{uses}}}\n'
    assert load_text(source + "__global__ __aicore__ void nothing() {}\n").nothing
