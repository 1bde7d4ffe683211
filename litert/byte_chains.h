#pragma once

#include <rung/litert/node.h>

#include <map>
#include <vector>

namespace rung::litert {

// A chain of elementwise operators from one 8-bit tensor to another, with only scalars beside it, is a
// function of one byte. Such are a model's normalization of its pixels, or a float operator between
// DEQUANTIZE and QUANTIZE. Each becomes one table.
class ByteChains {
 public:
  explicit ByteChains(LoweringState& state);

  // Called after each operator has been lowered. May replace its result, which leaves unused layers behind.
  absl::Status Extend(const Operator& op, const std::string& name);

 private:
  struct Chain {
    int source;
    // The results for the source's 256 values.
    HostTensor values;
  };

  bool IsElementwise(const Operator& op) const;
  std::optional<Chain> ChainTo(int tensor) const;
  absl::StatusOr<HostTensor> Evaluate(const Operator& op, const std::vector<HostTensor>& inputs) const;

  LoweringState& state_;
  // These two are by tensor. The model's caller counts as a reader.
  std::vector<int> readers_;
  std::map<int, Chain> chains_;
};

}  // namespace rung::litert
