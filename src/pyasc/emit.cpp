// Prints a program as Ascend C that a person could have written: values keep their Python names, one that has none and
// is used once is written where it is used, and one that is not used is left out.
#include <algorithm>

#include "pyasc/passes.h"
#include "pyasc/patterns.h"
#include "pyasc/spelling.h"
#include "support/text.h"

namespace toprope::pyasc {
namespace {

constexpr size_t kLongestInline = 80;
constexpr size_t kLongestLine = 120;

// Calls visit(begin, end, value) for each placeholder in the pattern of an operation.
template <class Visit>
void for_placeholders(const std::string& pattern, const ir::Op& op, const Visit& visit) {
  for (size_t at = pattern.find('$'); at != std::string::npos; at = pattern.find('$', at + 1)) {
    const bool is_result = pattern[at + 1] == 'r';
    const size_t digits = at + (is_result ? 2 : 1);
    visit(at, std::min(pattern.find_first_not_of("0123456789", digits), pattern.size()),
          (is_result ? op.results : op.operands)[std::atoi(pattern.c_str() + digits)]);
  }
}

class Emitter {
 public:
  explicit Emitter(const Program& program)
      : program_(program), texts_(program.function.values.size()), uses_(program.function.values.size()) {}

  std::string run() {
    const ir::Function& function = program_.function;
    count_uses(*function.body);
    const std::string name = identifiers_.take(function.name);
    std::vector<std::string> parameters;
    for (size_t i = 0; i < function.params().size(); ++i) {
      const ir::Value* param = function.params()[i];
      parameters.push_back(spell(param->type) + ' ' + (texts_[param->id] = identifiers_.take(function.param_names[i])));
    }
    emit(*function.body);
    return fmt::format(
        "#include \"kernel_operator.h\"\n{}{}\nnamespace pyasc {{\nusing namespace AscendC;\n\n{}{}"
        "__global__ __aicore__ void {}({}) {{\n{}}}\n\n}}  // namespace pyasc\n",
        program_.is_cube_only ? "#define ASCENDC_CUBE_ONLY\n" : "",
        program_.uses_matmul ? "#include \"lib/matmul_intf.h\"\n" : "", divides_ ? kDivision : "",
        patterns_.declarations(), name, join(parameters, ", "), body_);
  }

 private:
  bool is_dead(const ir::Op& op) const { return is_movable(op) && uses_[op.result()->id] == 0; }

  // Backwards, so that what only dead values use is dead too.
  void count_uses(const ir::Block& block) {
    for (const ir::Value* value : block.yields) ++uses_[value->id];
    for (auto at = block.ops.rbegin(); at != block.ops.rend(); ++at) {
      const ir::Op& op = **at;
      for (const ir::Block* inner : op.blocks) count_uses(*inner);
      if (!op.blocks.empty()) {
        for (const ir::Value* operand : op.operands) ++uses_[operand->id];
        if (op.code == ir::Opcode::For) ++uses_[op.operands[2]->id];  // The test needs the step too.
      } else if (!is_dead(op) && op.code != ir::Opcode::Constant) {
        for_placeholders(pattern_of_[&op] = patterns_.of(op), op,
                         [&](size_t, size_t, const ir::Value* value) { ++uses_[value->id]; });
      }
    }
  }

  const std::string& text(const ir::Value* value) const { return texts_[value->id]; }

  std::string operand(const ir::Value* value) const {
    return needs_parentheses(text(value)) ? '(' + text(value) + ')' : text(value);
  }

  const std::string& declare(const ir::Value* value, const char* fallback = "t") {
    return texts_[value->id] = identifiers_.take(program_.name_of(value, fallback));
  }

  std::string fill(const std::string& pattern, const ir::Op& op) const {
    std::string filled;
    size_t done = 0;
    for_placeholders(pattern, op, [&](size_t begin, size_t end, const ir::Value* value) {
      filled.append(pattern, done, begin - done);
      done = end;
      const bool opens =
          filled.ends_with(", ") || filled.ends_with(" = ") || filled.find_last_of("([{") + 1 == filled.size();
      const bool closes =
          end == pattern.size() || std::string_view(",;)]}").find(pattern[end]) != std::string_view::npos;
      filled += opens && closes ? text(value) : operand(value);
    });
    return filled.append(pattern, done);
  }

  void line(const std::string& statement) {
    body_.append(2 * depth_, ' ').append(statement) += '\n';
    ++place_.line;
    open_line_ = 0;
  }

  // Statements that come from one line of Python share one here if they fit, which spares directives.
  void line(const ir::Op& op, const std::string& statement) {
    const SourceLine& where = *op.where;
    const bool is_same_file = where.file == place_.file;
    if (is_same_file && where.line + 1 == place_.line && statement.back() == ';' && open_line_ != 0 &&
        open_line_ + statement.size() < kLongestLine) {
      body_.insert(body_.size() - 1, ' ' + statement);
      open_line_ += statement.size() + 1;
      return;
    }
    if (is_same_file && where.line == place_.line + 1) {
      body_ += '\n';
    } else if (!is_same_file || where.line != place_.line) {
      body_ += fmt::format("#line {}{}\n", where.line, is_same_file ? "" : ' ' + string_literal(where.file));
    }
    place_ = where;
    line(statement);
    if (statement.back() == ';') open_line_ = 2 * depth_ + statement.size();
  }

  void emit_simple(const ir::Op& op) {
    if (op.code == ir::Opcode::Constant) {
      texts_[op.result()->id] = spell_constant(op);
      return;
    }
    const std::string& pattern = pattern_of_.at(&op);
    if (op.results.empty()) return line(op, fill(pattern, op) + ';');
    const ir::Value* result = op.result();
    if (pattern.find("$r") != std::string::npos) {
      for (const ir::Value* each : op.results) declare(each, each->type.handle == ir::Handle::Struct ? "params" : "t");
      return line(op, fill(pattern, op) + ';');
    }
    const std::string expression = fill(pattern, op);
    divides_ |= needs_guard(op);
    const bool is_anonymous = uses_[result->id] == 1 && !program_.names.contains(result);
    if (is_movable(op) && is_anonymous && !needs_guard(op) && expression.size() <= kLongestInline) {
      texts_[result->id] = expression;
    } else if (uses_[result->id] == 0) {
      line(op, expression + ';');
    } else {
      const bool is_number = result->type.handle == ir::Handle::None && !result->type.pointer;
      line(op,
           fmt::format("{}{} {} = {};", is_number ? "const " : "", spell(result->type), declare(result), expression));
    }
  }

  // All at once: a value is saved first if a variable that it may mention changes before its turn.
  void assign(const std::vector<std::string>& variables, const ir::Values& values) {
    std::vector<std::string> sources;
    for (size_t i = 0; i < values.size(); ++i) {
      sources.push_back(text(values[i]));
      const auto changes_earlier = [&](const std::string& name) { return sources[i].find(name) != std::string::npos; };
      if (std::none_of(variables.begin(), variables.begin() + static_cast<int>(i), changes_earlier)) continue;
      sources[i] = identifiers_.take("next_" + variables[i]);
      line(fmt::format("{} {} = {};", spell(values[i]->type), sources[i], text(values[i])));
    }
    for (size_t i = 0; i < values.size(); ++i) {
      if (variables[i] != sources[i]) line(fmt::format("{} = {};", variables[i], sources[i]));
    }
  }

  void emit_body(const ir::Block& block, const std::vector<std::string>& variables) {
    ++depth_;
    emit(block);
    assign(variables, block.yields);
    --depth_;
  }

  std::string loop_head(const ir::Op& loop) {
    const ir::Value* counter = loop.blocks[0]->args[0];
    const std::string index = declare(counter, "i"), end = operand(loop.operands[1]), step = operand(loop.operands[2]);
    const int64_t known = ir::constant_int(loop.operands[2]).value_or(0);
    const std::string test = known != 0 ? fmt::format("{} {} {}", index, known > 0 ? '<' : '>', end)
                                        : fmt::format("{2} > 0 ? {0} < {1} : {2} < 0 && {0} > {1}", index, end, step);
    return fmt::format("for ({} {} = {}; {}; {}) {{", spell(counter->type), index, text(loop.operands[0]), test,
                       known == 1 ? "++" + index : index + " += " + step);
  }

  void emit_loop(const ir::Op& loop) {
    std::vector<std::string> variables;
    if (loop.code == ir::Opcode::While) {
      line(fmt::format("bool {} = {};", variables.emplace_back(identifiers_.take("goes_on")), text(loop.operands[0])));
    }
    for (const ir::Carried& value : ir::carried_values(loop)) {
      texts_[value.result->id] = variables.emplace_back(declare(value.arg, "carried"));
      line(fmt::format("{} {} = {};", spell(value.arg->type), variables.back(), text(value.initial)));
    }
    line(loop, loop.code == ir::Opcode::While ? fmt::format("while ({}) {{", variables[0]) : loop_head(loop));
    emit_body(*loop.blocks[0], variables);
    line("}");
  }

  void emit_branch(const ir::Op& op) {
    std::vector<std::string> variables;
    for (const ir::Value* result : op.results) {
      line(fmt::format("{} {};", spell(result->type), variables.emplace_back(declare(result, "chosen"))));
    }
    line(op, fmt::format("if ({}) {{", text(op.operands[0])));
    emit_body(*op.blocks[0], variables);
    if (!op.results.empty() || !op.blocks[1]->ops.empty()) {
      line("} else {");
      emit_body(*op.blocks[1], variables);
    }
    line("}");
  }

  void emit(const ir::Block& block) {
    for (const ir::Op* op : block.ops) {
      if (ir::is_loop(*op)) {
        emit_loop(*op);
      } else if (op->code == ir::Opcode::If) {
        emit_branch(*op);
      } else if (!is_dead(*op)) {
        emit_simple(*op);
      }
    }
  }

  const Program& program_;
  std::vector<std::string> texts_;  // by id: a name or an expression
  std::vector<int> uses_;
  Patterns patterns_;
  std::unordered_map<const ir::Op*, std::string> pattern_of_;  // those that are not dead
  Identifiers identifiers_;
  std::string body_;
  SourceLine place_;  // what the compiler takes the next line to be
  size_t depth_ = 1;
  size_t open_line_ = 0;  // the length of the last line, if another statement may follow on it
  bool divides_ = false;
};

}  // namespace

std::string emit(const Program& program) { return Emitter(program).run(); }

}  // namespace toprope::pyasc
