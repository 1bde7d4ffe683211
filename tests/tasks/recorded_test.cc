// The references against what TensorFlow, LiteRT, ONNX Runtime and PyTorch really gave. The scripts
// record_tensorflow.py and record_other_runtimes.py write the files.

#include <absl/strings/escaping.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <fstream>
#include <set>

#include "../support/device_test.h"

namespace rung::test {
namespace {

RUNG_DEVICE_SUITE(Recorded);

struct Case {
  std::string name;
  std::string operation;
  Attributes attributes;
  std::vector<HostTensor> inputs;
  HostTensor output;
  bool then_dequantize;
};

HostTensor TensorOf(const nlohmann::json& json) {
  const std::string bytes = absl::HexStringToBytes(json["hex"].get<std::string>());
  return Must(HostTensor::FromBytes(Def(Must(ParseDataType(json["type"].get<std::string>())), json["shape"]),
                                    std::as_bytes(std::span(bytes))));
}

std::vector<Case> Load(const std::string& name) {
  std::vector<Case> cases;
  for (const nlohmann::json& json : nlohmann::json::parse(std::ifstream("data/" + name))) {
    cases.push_back(
        {json["name"], json["op"], json["attributes"], {}, TensorOf(json["output"]), json.contains("then")});
    for (const nlohmann::json& input : json["inputs"]) cases.back().inputs.push_back(TensorOf(input));
  }
  return cases;
}

// rung has one zero and one NaN, where others keep the sign.
HostTensor WithoutSigns(HostTensor tensor) {
  for (int64_t i = 0; IsFloat(tensor.type()) && i < tensor.size(); ++i) {
    tensor.SetFloat(i, std::isnan(tensor.GetFloat(i)) ? NAN : tensor.GetFloat(i) + 0.0f);
  }
  return tensor;
}

testing::AssertionResult ReferenceMatches(const Case& test, const Attributes& attributes) {
  HostTensor result = Must(With(test.operation, attributes, {}).operation.reference(test.inputs));
  if (test.then_dequantize) {
    const Attributes unused_bounds = {{"quantization_min_val", "0"}, {"quantization_max_val", "0"}};
    result = Must(With("UniformDequantize", unused_bounds, {})
                      .operation.reference({result, test.inputs[1], test.inputs[2]}));
  }
  return SameBits(WithoutSigns(test.output),
                  result.type() == DataType::kInt4 ? Must(result.WithIntegerType(DataType::kInt8)) : result);
}

TEST(References, EqualTensorFlow) {
  std::set<std::string> covered;
  for (const Case& test : Load("tensorflow.json")) {
    EXPECT_TRUE(ReferenceMatches(test, test.attributes)) << test.operation << " " << test.name;
    covered.insert(test.operation);
  }
  // The others are not TensorFlow's, and are tested on known values.
  EXPECT_EQ(covered.size(), 10);
}

TEST(References, EqualOtherRuntimesAtOneSettingOnly) {
  const std::vector<Case> cases = Load("other_runtimes.json");
  ASSERT_FALSE(cases.empty());
  for (const Case& test : cases) {
    for (const char* rounding : {"HALF_UP", "HALF_TO_EVEN", "HALF_AWAY_FROM_ZERO"}) {
      for (const char* scaling : {"RECIPROCAL", "DIVIDE"}) {
        Attributes tried = test.attributes;
        tried["round_mode"] = rounding;
        tried["scale_mode"] = scaling;
        EXPECT_EQ(static_cast<bool>(ReferenceMatches(test, tried)), tried == test.attributes)
            << test.name << " " << rounding << " " << scaling;
      }
    }
  }
}

TEST_P(Recorded, CasesAreExactOnTheDevice) {
  for (const char* file : {"tensorflow.json", "other_runtimes.json"}) {
    for (const Case& test : Load(file)) {
      EXPECT_TRUE(MatchesReference(With(test.operation, test.attributes, test.inputs), Parameters::kConstant))
          << test.operation << " " << test.name;
    }
  }
}

}  // namespace
}  // namespace rung::test
