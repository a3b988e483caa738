#include "ir/verify.h"
#include "pyasc/passes.h"

namespace toprope::pyasc {

std::string lower(Program& program, const Options& options) {
  if (options.inserts_sync) {
    // The user's own flags would take event ids from the inserted ones.
    walk_blocks(*program.function.body, [](ir::Block& block) {
      std::erase_if(block.ops, [](const ir::Op* op) { return is_call(*op, Effect::Sync); });
    });
  }
  allocate_buffers(program, options);
  if (options.inserts_sync) insert_sync(program, options);
  ir::verify(program.function);
  return emit(program);
}

}  // namespace toprope::pyasc
