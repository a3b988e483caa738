// Receives the declarations of one parse: passes over the bodies of the source's other half, generates code for the
// rest, and describes the entries.
#pragma once

#include <clang/AST/ASTConsumer.h>
#include <clang/Frontend/CompilerInstance.h>

#include "cxx/ast/parse.h"

namespace toprope::cxx {

std::unique_ptr<clang::ASTConsumer> make_consumer(clang::CompilerInstance& compiler, const Request& request,
                                                  const Reading& reading, llvm::LLVMContext& context, Unit& unit);

}  // namespace toprope::cxx
