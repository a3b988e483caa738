// The walk behind import_entry. Each group of methods is in the file that its comment names.
#pragma once

#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>

#include <set>

#include "cxx/ast/places.h"
#include "cxx/import/cells.h"

namespace toprope::cxx {

class Importer {
 public:
  Importer(const clang::FunctionDecl& entry, const Places& places)
      : entry_(entry),
        context_(entry.getASTContext()),
        places_(places),
        builder_(entry.getNameAsString()),
        cells_(builder_) {}

  ir::Function run();

 private:
  using Action = Cells::Action;
  using Arguments = llvm::ArrayRef<const clang::Expr*>;

  // One call. A jump is a flag that the statements after it test.
  struct Frame {
    std::map<const clang::ValueDecl*, Cell*> variables;
    Cell* self = nullptr;
    Cell* result = nullptr;
    Cell* has_returned = nullptr;
    Cell* has_broken = nullptr;
    Cell* has_continued = nullptr;
  };

  // objects.cpp
  DType dtype_of(clang::QualType type) const;
  ir::Type ir_type(clang::QualType type) const;
  // The name of a tensor's class, or of an object's of the API; else empty.
  llvm::StringRef handle_class(clang::QualType type) const;
  Cell* make(clang::QualType type);
  Cell* holding(clang::QualType type, ir::Value* value);
  Cell* in_memory(clang::QualType type, ir::Value* memory, ir::Value* index = nullptr);
  Cell* part(Cell* whole, size_t position);
  Cell* field(Cell* whole, const clang::FieldDecl& member);
  Cell* moved(Cell* pointer, ir::Value* elements);
  Cell* pointee(Cell* pointer);
  ir::Value* load(Cell* cell);
  void store(Cell* cell, ir::Value* value);
  void copy(Cell* target, Cell* source);
  void take_parameter(Cell* cell, const std::string& name);

  // expressions.cpp
  Cell* evaluate(const clang::Expr* expression);
  ir::Value* value_of(const clang::Expr* expression) { return load(evaluate(expression)); }
  ir::Value* constant(const clang::Expr& expression);
  Cell* variable(const clang::ValueDecl& declaration);
  Cell* convert(const clang::CastExpr& cast);
  Cell* unary(const clang::UnaryOperator& operation);
  Cell* binary(const clang::BinaryOperator& operation);
  Cell* arithmetic(clang::BinaryOperatorKind kind, Cell* left, Cell* right, clang::QualType type);
  Cell* choose(const clang::ConditionalOperator& choice);

  // functions.cpp
  void initialise(Cell* cell, const clang::Expr* expression);
  void construct(Cell* object, const clang::CXXConstructExpr& construction);
  Cell* call(const clang::CallExpr& expression);
  Cell* run_function(const clang::FunctionDecl& function, Cell* self, const std::vector<Cell*>& parameters);
  std::vector<Cell*> pass(const clang::FunctionDecl& function, Arguments arguments);
  void take_captures(const clang::CXXMethodDecl& lambda, Frame& frame);

  // statements.cpp
  void execute(const clang::Stmt* statement);
  void execute_in_turn(llvm::ArrayRef<const clang::Stmt*> statements);
  void execute_switch(const clang::SwitchStmt& choice);
  void execute_body(const clang::Stmt* body);
  bool execute_counted(const clang::ForStmt& loop);
  void execute_loop(const clang::Expr* test, const clang::Stmt* body, const clang::Expr* step, bool tests_first);
  ir::Value* none_of(std::initializer_list<Cell*> flags);
  void locate(const clang::Stmt& statement);

  // instructions.cpp; these give null or false for what is not the API's.
  Cell* call_api(const clang::CallExpr& expression, const clang::FunctionDecl& callee, Cell* self, Arguments arguments);
  bool construct_handle(Cell* object, const clang::CXXConstructExpr& construction);
  struct Written;
  Cell* add_call(const schema::Row& row, const Written& written, clang::QualType result);
  std::optional<ir::Values> fit(const schema::Form& form, const Written& written, std::vector<Cell*>& changed);
  ir::Value* operand(Cell* cell);
  Cell* unwrapped(const clang::Expr* argument);
  ir::Value* first_result(const ir::Draft& draft) { return builder_.add_draft(draft)[0]; }

  const clang::FunctionDecl& entry_;
  clang::ASTContext& context_;
  const Places& places_;
  passes::Simplifier builder_;
  Cells cells_;
  Frame* frame_ = nullptr;
  std::set<const clang::FunctionDecl*> running_;
  std::set<const clang::ForStmt*> uncounted_;
  std::vector<const Cell*> reads_;  // of the expression that a loop's bound is
  Cell* newest_pipe_ = nullptr;
  size_t steps_ = 0;
};

}  // namespace toprope::cxx
