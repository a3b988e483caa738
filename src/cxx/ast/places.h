// Whose code a place in the source is.
#pragma once

#include <clang/AST/Attr.h>
#include <clang/AST/Decl.h>
#include <clang/Basic/SourceManager.h>

#include "cxx/protocol.h"

namespace toprope::cxx {

// Null if the declaration has no such annotation.
inline const clang::AnnotateAttr* find_mark(const clang::Decl& declaration, llvm::StringRef mark) {
  for (const auto* annotation : declaration.specific_attrs<clang::AnnotateAttr>()) {
    if (annotation->getAnnotation() == mark) return annotation;
  }
  return nullptr;
}

class Places {
 public:
  Places(const clang::SourceManager& sources, const std::string& own_folder)
      : sources_(sources), own_folder_(own_folder + '/') {}

  // What a macro gives belongs to the line that uses it.
  bool is_ours(clang::SourceLocation place) const { return file_of(place).starts_with(own_folder_); }

  bool is_users(clang::SourceLocation place) const {
    const llvm::StringRef file = file_of(place);
    return !llvm::is_contained({"", "<generated>", "<entries>", "<built-in>", "<command line>", "<scratch space>"},
                               file) &&
           !file.starts_with(own_folder_) && !sources_.isInSystemHeader(sources_.getExpansionLoc(place));
  }

  Problem problem_at(clang::SourceLocation place, std::string text, std::string fix = "") const {
    const clang::PresumedLoc presumed = sources_.getPresumedLoc(place);
    if (presumed.isInvalid()) return {"", 0, std::move(text), std::move(fix)};
    return {presumed.getFilename(), static_cast<int>(presumed.getLine()), std::move(text), std::move(fix)};
  }

  // The same in every parse of one source.
  std::string identity(clang::SourceLocation place) const {
    return sources_.getExpansionLoc(place).printToString(sources_);
  }

 private:
  llvm::StringRef file_of(clang::SourceLocation place) const {
    const clang::PresumedLoc presumed = sources_.getPresumedLoc(place);
    return presumed.isValid() ? presumed.getFilename() : "";
  }

  const clang::SourceManager& sources_;
  std::string own_folder_;
};

}  // namespace toprope::cxx
