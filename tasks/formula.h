#pragma once

#include <rung/codegen/kernel.h>
#include <rung/gpu/gpu_operation.h>
#include <rung/tasks/positions.h>

#include <functional>
#include <string>
#include <vector>

// A layer as a function from positions in its output to the elements there. It reads its inputs through a
// Site, which loads them or, in a fused kernel, computes them on the spot. So one formula is a kernel of its
// own, a link in a chain, and the epilogue of a product.

namespace rung {

// Where a formula is being evaluated. Values may have one lane where all lanes would be equal.
class Site {
 public:
  virtual ~Site() = default;

  virtual Kernel& kernel() const = 0;
  virtual const Positions& at() const = 0;
  // The operation's inputs. The formula's tables are numbered on from them.
  virtual int input_count() const = 0;
  virtual DataType TypeOf(int input) const = 0;

  // An input's elements as they are stored, one to a lane, integers extended to 32 bits. Positions must lie
  // within the input. Without any, they are at() itself, and the call stands outside any loop, condition or
  // ByRows.
  virtual U32 Bits(int input) = 0;
  virtual U32 Bits(int input, const Positions& positions) = 0;
  // At the elements that `strides` maps at() to.
  U32 Bits(int input, const Strides& strides);

  // The same as numbers. A float32 has come through FlushDenormal.
  template <typename... Where>
  I32 Int(int input, const Where&... where) {
    return Bitcast<I32>(Bits(input, where...));
  }
  template <typename... Where>
  F32 Float(int input, const Where&... where) {
    return FloatOf(Bits(input, where...), TypeOf(input));
  }

  static F32 FloatOf(U32 bits, DataType type);

  // Sees the output as rows of `width`, and gives body(row, columns) for at(). Where it can, it passes one
  // row and adjacent columns with none of `cuts` between them; otherwise each lane has a row and a column of
  // its own. It may call `body` once for each way. `name` is for its uniforms.
  using RowFunction = std::function<U32(U32 row, const Positions& columns)>;
  U32 ByRows(const std::string& name, int64_t width, const RowFunction& body,
             const std::vector<int64_t>& cuts = {});

 protected:
  // Whether a branch is cheap, as on a CPU, so that it pays to test for adjacent columns at run time.
  virtual bool branches() const = 0;
};

// How a formula reads an input. It decides what is worth fusing.
enum class Access {
  kNever,
  // Only through Site::Bits(input), or strides that come to the same.
  kInPlace,
  // Each element about once, through one call.
  kOnce,
  kRepeatedly,
  // So often that not even a view is worth repeating.
  kStored,
};

// Gives bits as Site::Bits does.
using Reading = std::function<U32(Site&)>;

struct Formula {
  // These declare that it reads its next input, or a new table, through strides, and return what does so.
  Reading ReadInput(const Operand& input, const Strides& strides);
  Reading ReadTable(HostTensor table, const Strides& strides);

  // Names the kernel.
  std::string name;
  // One for each input of the operation.
  std::vector<Access> access;
  // Returns an F32, which is then rounded and made canonical as the output's type needs; an I32 that fits
  // that type; or a U32 of bits as from Site::Bits, which stay untouched. Its uniforms are its own.
  std::function<AnyValue(Site&)> body;
  // Constants of its own. Any constant of one element becomes a uniform.
  std::vector<HostTensor> tables;
  // A divisor of every width and cut that it passes to ByRows, Strides::RowWidth included; 0 if there is
  // none.
  int64_t row_width = 0;
  // If it has cuts: the widths between them.
  std::vector<int64_t> parts;
  // A view computes nothing but positions, so it may be repeated freely.
  bool is_view = false;
  // It reads its rows out of order, or only some of them.
  bool jumps = false;
  // It loops over many elements for each result, so it is kept out of other formulas' loops.
  bool has_long_loop = false;
};

// Formulas that feed one another. A value is numbered as an input, or as a node after all the inputs.
struct Expression {
  struct Node {
    Formula formula;
    // Values before it. An operand may have another shape than the formula was made for; positions count.
    std::vector<int> operands;
    TensorDef def;
  };

  const TensorDef& DefOf(int value) const {
    return value < std::ssize(inputs) ? inputs[value] : nodes[value - inputs.size()].def;
  }

  std::vector<Operand> inputs;
  std::vector<Node> nodes;
  // Nodes with equally many elements.
  std::vector<int> outputs;
};

// What GPUOperation::fusion points to. One of the two is set.
struct Fusion {
  std::function<Formula()> formula;
  // The operation, with `epilogue` applied to its result before that is stored. The expression has one
  // output, and reads that result in place, as its input 0. Its other inputs follow the operation's own.
  std::function<GPUOperation(const Expression& epilogue)> with_epilogue;
  // How many tensors that kernel binds for the operation itself, its output and constants not counted.
  int bindings = 0;
  // The narrowest elements that it can store.
  int least_bits = 4;
};

// One kernel for the whole expression.
GPUOperation Fused(Expression expression);

// The operation that evaluates one formula.
absl::StatusOr<GPUOperation> FromFormula(const OperationDef& definition, const TensorDef& output,
                                         Formula formula);

}  // namespace rung
