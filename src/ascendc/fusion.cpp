#include "ascendc/fusion.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "ascendc/instruction.h"

namespace toprope::ascendc {
namespace {

// What one command of the CUDA engine holds.
constexpr size_t kMostSlots = 8;
constexpr size_t kMostSteps = 12;

constexpr std::string_view kSum = "ReduceSum";

// The count form's arguments are its tensors, perhaps a scalar, and the count.
struct Signature {
  size_t tensors;
  size_t scalars;
  bool reads_target = false;
  size_t template_arguments = 1;
};

using Signatures = std::map<std::string_view, Signature>;

Signatures fusible_instructions() {
  Signatures all{{"Cast", {2, 1, false, 2}}, {"Duplicate", {1, 1}}, {"CreateVecIndex", {1, 1}}, {kSum, {3, 0}}};
  constexpr Signature kByForm[] = {{2, 0}, {3, 0}, {2, 1}, {3, 0, true, 2}, {2, 1, true, 2}};
  for (int op = 0; op < static_cast<int>(Op::kCount); ++op) {
    const Instruction instruction = describe(static_cast<Op>(op));
    if (instruction.form != Form::Own) all[instruction.name] = kByForm[static_cast<int>(instruction.form)];
  }
  return all;
}

// Without those that the user declares too.
Signatures undisputed_instructions(const Tokens& tokens) {
  Signatures all = fusible_instructions();
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& before = tokens[i - 1];
    const bool follows_type =
        before.is_word() ? !before.is_one_of({"else", "do", "return"}) : before.is_one_of({">", "*", "&"});
    if (follows_type && tokens[i].is_word()) all.erase(tokens[i].text);
  }
  return all;
}

// What evaluating an argument may do. One that reads memory must not move ahead of an earlier instruction.
enum class Effect { None, Reads, Unknown };

Effect effect_of(const Tokens& tokens, size_t begin, size_t end, bool is_tensor) {
  Effect effect = Effect::None;
  for (size_t i = begin; i < end; ++i) {
    const Token& token = tokens[i];
    if (token.is_one_of({"++", "--", "=", "{", "<<="}) ||
        (token.text.size() == 2 && token.text[1] == '=' && !token.is_one_of({"==", "!=", "<=", ">="}))) {
      return Effect::Unknown;
    }
    const Token& before = tokens[i - 1];
    const bool is_dereference = token == "*" && !before.is_word() && before.kind != Token::kNumber && !(before == "]");
    const bool is_call = token.is_word() && (tokens[i + 1] == "(" ||
                                             (tokens[i + 1] == "<" && tokens[tokens.angle_closer(i + 1) + 1] == "("));
    if (is_call && !token.is_one_of({"GetValue", "static_cast", "sizeof", "ReinterpretCast", "Get", "half", "float",
                                     "T", "int32_t", "uint32_t"})) {
      return Effect::Unknown;
    }
    if (token == "(" && (before == "]" || (before == ")" && is_tensor))) return Effect::Unknown;
    // A tensor's own subscript is only an offset.
    const bool is_subscript =
        token == "[" && (!is_tensor || (tokens.closer(i) != end - 1 && !(tokens[tokens.closer(i) + 1] == ".")));
    const bool follows_pointer = token == "->" && !(before == "this") && !is_tensor;
    if (token == "GetValue" || is_subscript || follows_pointer || (is_dereference && (i == begin || !(before == ")"))))
      effect = Effect::Reads;
  }
  return effect;
}

struct Statement {
  size_t begin;
  size_t name;
  size_t semicolon;
  std::vector<std::string> operands;  // the target, then the sources
  std::string count;
  bool is_sum = false;
  bool reads_memory = false;
};

size_t skip_namespace(const Tokens& tokens, size_t at) {
  if (tokens[at] == "::") ++at;
  return tokens[at] == "AscendC" && tokens[at + 1] == "::" ? at + 2 : at;
}

// One past a barrier on the vector pipe that stands at `at`; else `at`.
size_t skip_barrier(const Tokens& tokens, size_t at) {
  const size_t name = skip_namespace(tokens, at);
  if (tokens[name] == "PipeBarrier" && tokens.spelling(name + 1, name + 7) == "< PIPE_V > ( ) ;") return name + 7;
  if (tokens[name] == "pipe_barrier" && tokens.spelling(name + 1, name + 5) == "( PIPE_V ) ;") return name + 5;
  return at;
}

std::optional<Statement> parse_statement(const Tokens& tokens, const Signatures& instructions, size_t begin) {
  Statement statement{begin, skip_namespace(tokens, begin)};
  const auto found = instructions.find(tokens[statement.name].text);
  if (found == instructions.end()) return std::nullopt;
  const Signature& signature = found->second;
  statement.is_sum = found->first == kSum;
  size_t open = statement.name + 1;
  if (tokens[open] == "<") {
    const size_t close = tokens.angle_closer(open);
    const std::string list = tokens.spelling(open, close);
    if (static_cast<size_t>(std::ranges::count(list, ',')) >= signature.template_arguments) return std::nullopt;
    open = close + 1;
  }
  statement.semicolon = tokens.closer(open) + 1;
  if (!(tokens[open] == "(") || !(tokens[statement.semicolon] == ";")) return std::nullopt;
  const std::vector<size_t> starts = tokens.items(open);
  if (starts.size() != signature.tensors + signature.scalars + 2) return std::nullopt;
  for (size_t i = 0; i + 1 < starts.size(); ++i) {
    const bool is_count = i + 2 == starts.size();
    const Effect effect = effect_of(tokens, starts[i], starts[i + 1] - 1, i < signature.tensors || is_count);
    if (effect == Effect::Unknown) return std::nullopt;
    statement.reads_memory |= effect == Effect::Reads;
    (i < signature.tensors ? statement.operands.emplace_back() : statement.count) =
        tokens.spelling(starts[i], starts[i + 1] - 1);
  }
  if (signature.reads_target) statement.operands.push_back(statement.operands[0]);
  return statement;
}

// The statements from `begin` on that can run as one loop. A sum of one of its results ends it.
std::vector<Statement> parse_run(const Tokens& tokens, const Signatures& instructions, size_t begin) {
  std::vector<Statement> run;
  std::set<std::string> slots;
  while (run.size() < kMostSteps) {
    std::optional<Statement> next = parse_statement(tokens, instructions, begin);
    if (!next || (!run.empty() && (next->reads_memory || next->count != run[0].count))) break;
    if (next->is_sum) {
      const std::string source = next->operands[1];
      const auto is_summed = [&](const Statement& earlier) { return earlier.operands[0] == source; };
      next->operands = {source};  // only the source takes a slot
      if (slots.size() < kMostSlots && std::ranges::any_of(run, is_summed)) run.push_back(*std::move(next));
      break;
    }
    slots.insert(next->operands.begin(), next->operands.end());
    if (slots.size() > kMostSlots) break;
    begin = skip_barrier(tokens, next->semicolon + 1);
    run.push_back(*std::move(next));
  }
  return run;
}

void rewrite(Tokens& tokens, const std::vector<Statement>& run) {
  const char* opening = run.back().is_sum ? "::toprope::ascendc::fuse_before(" : "::toprope::ascendc::fuse(";
  std::map<std::string, size_t> slots;
  for (size_t i = 0; i < run.size(); ++i) {
    const Statement& statement = run[i];
    std::vector<size_t> used;
    for (const std::string& operand : statement.operands)
      used.push_back(slots.emplace(operand, slots.size()).first->second);
    tokens.erase(i == 0 ? statement.begin : run[i - 1].semicolon + 1, statement.name);
    tokens.insert_before(statement.name, fmt::format("{}::toprope::ascendc::in_slots<{}>(::toprope::ascendc::step::",
                                                     i == 0 ? opening : "", fmt::join(used, ", ")));
    tokens.replace(statement.semicolon, i + 1 == run.size() ? "));" : run[i + 1].is_sum ? "))(" : "),");
  }
}

}  // namespace

bool fuse_statements(Tokens& tokens) {
  const Signatures instructions = undisputed_instructions(tokens);
  bool changed = false;
  for (size_t i = 1; i < tokens.size(); ++i) {
    // Anything else could make the first statement the body of an `if` or a loop.
    if (!tokens[i - 1].is_one_of({";", "{", "}"})) continue;
    const std::vector<Statement> run = parse_run(tokens, instructions, i);
    if (run.size() < 2) continue;
    rewrite(tokens, run);
    changed = true;
    i = run.back().semicolon;
  }
  return changed;
}

}  // namespace toprope::ascendc
