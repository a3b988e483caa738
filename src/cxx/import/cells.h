// The objects of a C++ program while it is imported, and how their values go through run-time branches and loops.
#pragma once

#include <clang/AST/Type.h>

#include <map>

#include "ir/calls.h"
#include "passes/simplifier.h"

namespace toprope::cxx {

// One object. Which of the fields hold it depends on its type; with none it is zero, null or a tensor with no memory.
struct Cell {
  size_t number;  // in the order of making
  clang::QualType type;
  ir::Value* value = nullptr;  // a number, an address in global memory, a tensor or an object of the API
  Cell* target = nullptr;      // of a reference, or of a pointer to a variable
  std::vector<Cell*> parts;    // a class's bases and then its fields, or an array's elements
  // Where it lies if it is no variable: at an address, or at an index of a tensor.
  ir::Value* memory = nullptr;
  ir::Value* index = nullptr;
  bool is_copy = false;  // of one of two objects, so it must not be written
};

class Cells {
 public:
  using Action = std::function<void()>;

  struct Change {
    Cell* cell;
    ir::Value* value;
  };
  using Changes = std::map<size_t, Change>;  // by the cell's number

  struct Loop {
    Action begin;                                  // opens the region
    std::function<bool(const Changes&)> is_sound;  // if not, the loop is given up
    Action body;
    std::function<ir::Values(const ir::Values& next)> end;  // closes it
  };

  explicit Cells(ir::Builder& builder) : builder_(builder) {}

  Cell* make(clang::QualType type) { return &cells_.emplace_back(Cell{cells_.size(), type}); }
  void set(Cell* cell, ir::Value* value);
  void point(Cell* cell, Cell* target) const;

  // What a cell of this type holds before it is set.
  ir::Value* unset(const ir::Type& type);

  void branch(
      ir::Value* condition, const Action& taken, const Action& other = [] {});
  // Walks the body until it knows all the cells that the loop carries. Returns false if it was given up.
  bool repeat(const Loop& loop);

 private:
  // Undoes what the action sets, and gives that for the cells that are older than it.
  Changes record(const Action& action);

  ir::Builder& builder_;
  std::deque<Cell> cells_;
  std::vector<Change> undo_;
  size_t region_start_ = 0;  // the number of the first cell of the innermost run-time region
};

template <class... Arguments>
[[noreturn]] void refuse(const ir::Builder& builder, fmt::format_string<Arguments...> what, Arguments&&... arguments) {
  fail_at<CompileError>(builder.where(), "the IR cannot hold {}",
                        fmt::format(what, std::forward<Arguments>(arguments)...));
}

}  // namespace toprope::cxx
