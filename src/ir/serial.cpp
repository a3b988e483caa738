#include "ir/serial.h"

#include "schema/schema.h"
#include "support/serial.h"

namespace toprope::ir {
namespace {

constexpr int kNone = -1;

// Values go by their ids, and the schema's parts by their positions.
struct FlatValue {
  int id;
  DType dtype;
  Shape shape;
  bool pointer;
  Handle handle;
  ascendc::Space space;
  schema::Class object;
  int64_t record;

  TOPROPE_FIELDS(id, dtype, shape, pointer, handle, space, object, record)
};

struct FlatBlock;

struct FlatOp {
  Opcode code;
  Fn fn;
  std::vector<int64_t> ints;
  uint64_t bits;
  std::string text;
  schema::Id row;
  int64_t form;
  std::vector<int> operands;
  std::vector<FlatValue> results;
  std::vector<FlatBlock> blocks;
  std::string file;
  int line;

  TOPROPE_FIELDS(code, fn, ints, bits, text, row, form, operands, results, blocks, file, line)
};

struct FlatBlock {
  std::vector<FlatValue> args;
  std::vector<FlatOp> ops;
  std::vector<int> yields;

  TOPROPE_FIELDS(args, ops, yields)
};

struct FlatFunction {
  std::string name;
  std::vector<std::string> param_names;
  size_t values;
  FlatBlock body;

  TOPROPE_FIELDS(name, param_names, values, body)
};

std::vector<int> ids_of(const Values& values) {
  std::vector<int> ids;
  for (const Value* value : values) ids.push_back(value->id);
  return ids;
}

std::vector<FlatValue> flatten(const Values& values) {
  std::vector<FlatValue> flat;
  for (const Value* value : values) {
    const auto& [dtype, shape, pointer, handle, space, object, record] = value->type;
    flat.push_back({value->id, dtype, shape, pointer, handle, space, object,
                    record != nullptr ? record - schema::records().data() : kNone});
  }
  return flat;
}

FlatBlock flatten(const Block& block) {
  FlatBlock flat{flatten(block.args), {}, ids_of(block.yields)};
  for (const Op* op : block.ops) {
    const schema::Row* row = op->form != nullptr ? op->form->row : nullptr;
    FlatOp& own = flat.ops.emplace_back(FlatOp{op->code,
                                               op->fn,
                                               op->ints,
                                               op->bits,
                                               op->text,
                                               row != nullptr ? row->id : schema::Id{},
                                               row != nullptr ? op->form - row->forms.data() : kNone,
                                               ids_of(op->operands),
                                               flatten(op->results),
                                               {},
                                               op->where->file,
                                               op->where->line});
    for (const Block* inner : op->blocks) own.blocks.push_back(flatten(*inner));
  }
  return flat;
}

class Reader {
 public:
  explicit Reader(Function& function) : function_(function) {}

  Block* read(const FlatBlock& flat, Op* owner) {
    Block* block = &function_.blocks.emplace_back(Block{owner});
    block->args = define(flat.args, nullptr, block);
    for (const FlatOp& own : flat.ops) {
      const schema::Form* form = own.form != kNone ? &schema::describe(own.row).forms[own.form] : nullptr;
      Op* op = &function_.ops.emplace_back(Op{{own.fn, own.ints, own.bits, own.text, form},
                                              own.code,
                                              find(own.operands),
                                              {},
                                              {},
                                              block,
                                              std::make_shared<SourceLine>(own.file, own.line)});
      op->results = define(own.results, op, block);
      for (const FlatBlock& inner : own.blocks) op->blocks.push_back(read(inner, op));
      block->ops.push_back(op);
    }
    block->yields = find(flat.yields);
    return block;
  }

 private:
  Values find(const std::vector<int>& ids) {
    Values values;
    for (const int id : ids) values.push_back(&function_.values[id]);
    return values;
  }

  Values define(const std::vector<FlatValue>& flat, Op* op, Block* block) {
    Values values;
    for (const auto& [id, dtype, shape, pointer, handle, space, object, record] : flat) {
      const Type type{
          dtype, shape, pointer, handle, space, object, record != kNone ? &schema::records()[record] : nullptr};
      values.push_back(&(function_.values[id] = {type, op, block, id}));
    }
    return values;
  }

  Function& function_;
};

}  // namespace

std::string to_bytes(const Function& function) {
  return serialized(FlatFunction{function.name, function.param_names, function.values.size(), flatten(*function.body)});
}

Function from_bytes(const std::string& bytes) {
  auto flat = deserialized<FlatFunction>(bytes.data());
  Function function;
  function.name = std::move(flat.name);
  function.param_names = std::move(flat.param_names);
  function.values.resize(flat.values);
  function.body = Reader(function).read(flat.body, nullptr);
  return function;
}

}  // namespace toprope::ir
