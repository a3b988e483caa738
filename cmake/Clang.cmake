# toprope-clang, the front end for Ascend C. The other languages need no clang, so without its libraries the rest is
# still built, and `toprope doctor` says what to install. LLVM_ROOT names an LLVM 22 in an unusual place.
find_path(TOPROPE_LLVM_ROOT include/clang/Frontend/CompilerInstance.h NO_DEFAULT_PATH NO_CACHE
          PATHS "${LLVM_ROOT}" ENV LLVM_ROOT /usr/lib/llvm-22 ENV CONDA_PREFIX /usr/local /usr)
foreach(library IN ITEMS clang-cpp LLVM)
  find_library(TOPROPE_${library} lib${library}.so.22.1 NO_DEFAULT_PATH NO_CACHE
               PATHS "${TOPROPE_LLVM_ROOT}" PATH_SUFFIXES lib lib64)
endforeach()
if(NOT TOPROPE_clang-cpp OR NOT TOPROPE_LLVM OR NOT EXISTS "${TOPROPE_LLVM_ROOT}/include/llvm/IR")
  message(WARNING "Ascend C and pyasc are left out: they need clang 22's libraries (libclang-22-dev and llvm-22-dev)")
  return()
endif()

file(GLOB_RECURSE clang_sources CONFIGURE_DEPENDS src/cxx/*.cpp)
add_executable(toprope-clang ${clang_sources})
target_include_directories(toprope-clang SYSTEM PRIVATE "${TOPROPE_LLVM_ROOT}/include")
target_compile_definitions(toprope-clang PRIVATE TOPROPE_CLANG_PATH="${TOPROPE_LLVM_ROOT}/bin/clang++")
# Its time goes in the libraries, and the build's in their headers.
# A sanitizer would make those headers disagree with the libraries.
target_compile_options(toprope-clang PRIVATE -O0 -fno-sanitize=all)
target_precompile_headers(toprope-clang PRIVATE <clang/AST/ASTContext.h> <clang/AST/Attr.h> <clang/AST/ExprCXX.h>
                          <clang/Frontend/CompilerInstance.h> <clang/Lex/Preprocessor.h> <fmt/format.h>
                          <llvm/IR/IRBuilder.h> <llvm/IR/Module.h> <llvm/Passes/PassBuilder.h>)
target_link_libraries(toprope-clang PRIVATE toprope "${TOPROPE_clang-cpp}" "${TOPROPE_LLVM}")
# A compiler cache is of no use with precompiled headers.
set_target_properties(toprope-clang PROPERTIES INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON CXX_COMPILER_LAUNCHER "")
add_dependencies(_core toprope-clang)
install(TARGETS toprope-clang DESTINATION toprope/lib)
