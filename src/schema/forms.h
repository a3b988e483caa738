// A form is one overload of an instruction or a function: its operands, and what it does to each.
#pragma once

#include <optional>

#include "schema/types.h"

namespace toprope::schema {

enum class Kind : uint8_t {
  Local,      // a LocalTensor
  Global,     // a GlobalTensor
  Tensor,     // either
  LocalList,  // an array of LocalTensors
  Address,    // a __gm__ pointer
  Number,
  Integer,
  Count,    // the integer that Extent::Count refers to
  Mask,     // a count, or two words of bits
  Numbers,  // an array
  Choice,   // a member of an enum
  Struct,
  Type,
  Object,
  Text,
  Printable,       // a number, an address or a text
  MatmulOrTiling,  //
};

// Scratch is written, but what it held before does not matter. An object stands for the tensors that it was given.
enum class Use : uint8_t { None, Read, Write, Update, Scratch };

// Which bytes of a tensor a call touches. Where they are known, they begin at its start.
enum class Extent : uint8_t {
  Unknown,
  Count,        // as many elements as the count says, if it is given
  WholeBlocks,  // the same, less what does not fill a block
  First,        // one element
  UpToIndex,    // the element at the index that follows
  RowOfBlocks,  // the struct's blockLen blocks, if its blockCount is 1
  RowOfBytes,   // the same in bytes, if nothing is padded on the left
};

// A type of elements: a fixed one, one of a form's two variables, or any. The row's types by chip are those of T.
struct Element {
  static constexpr int kVariables = 2;

  DType fixed = DType::Other;
  int variable = -1;

  constexpr Element() = default;
  constexpr Element(DType dtype) : fixed(dtype) {}  // NOLINT(google-explicit-constructor)
  constexpr explicit Element(int number) : variable(number) {}
};

// How an operand reaches the function.
enum class Passing : uint8_t {
  Argument,
  Receiver,   // the object of a method
  Template,   // known at compile time
  Implied,    // a template argument that the other operands decide; calls do not give it
  Address,    // with & in front
  Unwritten,  // only the passes see it
};

// An operand by reference is also one of the call's results.
enum class Reference : uint8_t { No, Set, Changed };

struct Operand {
  const char* name;  // pyasc's keyword
  Kind kind;
  Element element;
  Use use = Use::None;
  Extent extent = Extent::Unknown;
  Passing passing = Passing::Argument;
  Reference reference = Reference::No;
  bool is_optional = false;
  bool is_repeated = false;  // it takes the rest of the arguments
  std::optional<int64_t> initial;
  const Enum* choices = nullptr;
  const Record* record = nullptr;
  Class classes[2] = {};  // either will do

  // Whether a call has a value for it, unless it is optional.
  bool is_given() const { return passing != Passing::Implied && reference != Reference::Set; }

  Operand as(Kind other) const { return with(&Operand::kind, other); }
  Operand of(Element type) const { return with(&Operand::element, type); }
  Operand used(Use how) const { return with(&Operand::use, how); }
  Operand touching(Extent bytes) const { return with(&Operand::extent, bytes); }
  Operand counted() const { return touching(Extent::Count); }
  Operand passed(Passing how) const { return with(&Operand::passing, how); }
  Operand as_template() const { return passed(Passing::Template); }
  Operand by_address() const { return passed(Passing::Address); }
  Operand unwritten() const { return passed(Passing::Unwritten); }
  Operand set_by_call() const { return with(&Operand::reference, Reference::Set); }
  Operand changed_by_call() const { return with(&Operand::reference, Reference::Changed); }
  Operand optional() const { return with(&Operand::is_optional, true); }
  Operand repeated() const { return optional().with(&Operand::is_repeated, true); }
  Operand by_default(int64_t value) const { return with(&Operand::initial, std::optional(value)); }

  template <class Value>
  Operand with(Value Operand::*field, Value value) const {
    Operand changed = *this;
    changed.*field = value;
    return changed;
  }
};

enum class Effect : uint8_t {
  Pure,         // it may be moved or dropped
  Statement,    // it changes state, but not what any tensor holds
  Reserve,      // a statement that takes local memory
  Instruction,  // it runs on a pipe, and touches the operands that have a Use
  Sync,         // a flag or a barrier within the core
  Addressed,    // it gives a tensor at an address of the user's, which may overlap any other
  Automatic,    // it gives a tensor whose memory the compiler finds
  Release,      // see ReleaseBuffers in objects.def
  Acquire,
};

enum class Syntax : uint8_t {
  Call,
  Constructor,
  Own,  // a macro, an operator or something of Toprope's: the emitter knows it by its row
};

struct Row;

struct Form {
  std::vector<Operand> operands;  // in pyasc's order; C++ has the template's and the function's each in this order
  std::optional<Operand> returned;
  std::optional<Effect> own_effect;  // if it is not the row's
  Syntax syntax = Syntax::Call;
  const Row* row = nullptr;

  Form() = default;
  Form(std::initializer_list<Operand> list) : operands(list) {}

  Form returns(const Operand& result) const;
  Form returns(DType dtype) const { return returns(Operand{"", Kind::Number, dtype}); }
  Form constructs(const Operand& result) const { return returns(result).with(Syntax::Constructor); }
  Form with(Effect other) const;
  Form with(Syntax other) const;

  Effect effect() const;
  // The position of its first operand of that kind, or -1.
  int find(Kind kind) const;
  // Those by reference, and then the returned one.
  std::vector<const Operand*> results() const;
};

using Forms = std::vector<Form>;

}  // namespace toprope::schema
