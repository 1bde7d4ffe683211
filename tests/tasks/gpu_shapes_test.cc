// What makes a kernel fast on a GPU, read from the main kernels as each family would get them. No device
// runs.

#include <rung/codegen/printer.h>
#include <rung/gpu/argument_packing.h>
#include <rung/graph/network_builder.h>
#include <rung/graph/passes.h>
#include <rung/graph/schedule.h>
#include <rung/tasks/batch_product.h>
#include <rung/tasks/convolution.h>
#include <rung/tasks/pool.h>
#include <rung/tasks/rescale.h>
#include <rung/tasks/resize.h>
#include <rung/tasks/softmax.h>

#ifdef RUNG_VULKAN
#include <rung/backends/vulkan/spirv_compiler.h>
#endif

#include <absl/strings/match.h>

#include <regex>

#include "../support/access_trace.h"
#include "../support/expect.h"

namespace rung::test {
namespace {

using enum DataType;
using Dims = std::vector<int64_t>;

// Parameters, scales and biases are the rest.
constexpr double kMostBytes = 0.9;

struct Gpu {
  Family family;
  // Some waves for each core of a large chip of the family.
  int64_t invocations;
  bool Features::*opencl_dot;
  const char* dot_spelling;
};

constexpr Gpu kGpus[] = {
    {Family::kNvidia, 1 << 15, &Features::dot_ptx, "dp4a"},
    {Family::kAmd, 1 << 15, &Features::dot_khr, "dot_4x8packed"},
    {Family::kIntel, 1 << 13, &Features::dot_khr, "dot_4x8packed"},
    {Family::kAdreno, 1 << 12, &Features::dot_qcom, "qcom_dot8_acc"},
    {Family::kMali, 1 << 12, &Features::dot_arm, "arm_dot"},
    {Family::kPowerVr, 1 << 12, &Features::dot_khr, "dot_4x8packed"},
    {Family::kUnknown, 1 << 12, &Features::dot_khr, "dot_4x8packed"},
};

DeviceInfo InfoOf(const Gpu& gpu, Language language) {
  DeviceInfo info = {.family = gpu.family};
  info.target = {
      .language = language,
      .limits = {.group_size = 256, .shared_bytes = 32 << 10, .uniform_bytes = 256, .bindings = 16}};
  info.target.features.*(language == Language::kGlsl ? &Features::dot_khr : gpu.opencl_dot) = true;
  return info;
}

using Layers = std::function<LayerOr(const NetworkBuilder&)>;

HostTensor Zeros(DataType type, const Dims& dims) { return Must(HostTensor::Zeros(Def(type, dims))); }

LayerOr Image(const NetworkBuilder& b, DataType type, const char* name = "x") {
  return b.Input(name, type, {4, 112, 112, 96});
}

Layers Transposing(DataType type, const Dims& dims, const Dims& order) {
  return [=](const NetworkBuilder& b) { return b.Transpose(b.Input("x", type, dims), order); };
}

Layers QuantizedProduct(int64_t m, int64_t k, int64_t n) {
  return [=](const NetworkBuilder& b) {
    return b.Operation("QuantizedDot",
                       {b.Input("x", kInt8, {m, k}), Zeros(kInt8, {k, n}), Floats(std::vector(n, 1.0f)),
                        Zeros(kInt32, {n}), Zeros(kInt32, {n})},
                       {{"rhs_quantization_axis", "1"}, {"Tout", "qint8"}});
  };
}

Layers HybridProduct(int64_t m, int64_t k, int64_t n) {
  return [=](const NetworkBuilder& b) {
    return b.Operation("UniformQuantizedDotHybrid",
                       {b.Input("x", kFloat32, {m, k}), Zeros(kInt8, {k, n}), 1.0, Zeros(kInt32, {})},
                       {{"rhs_quantization_min_val", "-128"}, {"rhs_quantization_max_val", "127"}});
  };
}

// With no `filters`, it is depthwise.
Layers Convolving(int64_t side, int64_t channels, int64_t window, int64_t filters = 0) {
  return [=](const NetworkBuilder& b) {
    const WindowAxis axis = {.before = window / 2, .count = side};
    const LayerOr sums = b.Apply("Convolution", Convolution({axis, axis, filters == 0, -128}),
                                 {b.Input("x", kInt8, {1, side, side, channels}),
                                  Zeros(kInt8, {std::max<int64_t>(filters, 1), window, window, channels}),
                                  Zeros(kInt32, {filters == 0 ? channels : filters})});
    return b.Apply("Rescale", Rescale({.factors = {0.001}}), {sums});
  };
}

const std::map<std::string, Layers>& Subjects() {
  using B = const NetworkBuilder&;
  static const std::map<std::string, Layers> subjects = {
      {"fake-quant", [](B b) { return b.Operation("FakeQuantWithMinMaxArgs", {Image(b, kFloat32)}); }},
      {"fake-quant, float16",
       [](B b) { return b.Operation("FakeQuantWithMinMaxArgs", {Image(b, kFloat16)}); }},
      {"fake-quant, per channel",
       [](B b) {
         return b.Operation("FakeQuantWithMinMaxVarsPerChannel",
                            {Image(b, kFloat32), Zeros(kFloat32, {96}), Floats(std::vector(96, 1.0f))});
       }},
      {"quantize", [](B b) { return b.Quantize(Image(b, kFloat32), 20); }},
      {"dequantize", [](B b) { return b.Dequantize(Image(b, kInt8), 0.05f); }},
      {"add", [](B b) { return b.Add(Image(b, kFloat32), Image(b, kFloat32, "y")); }},
      {"add, int8", [](B b) { return b.Add(Image(b, kInt8), Image(b, kInt8, "y")); }},
      {"add, channels", [](B b) { return b.Add(Image(b, kFloat32), b.Input("y", kFloat32, {96})); }},
      {"chain",
       [](B b) {
         const LayerOr scaled = b.AddUniformScale(b.Dequantize(Image(b, kInt8), 0.05f), 0.7f);
         return b.Quantize(b.Operation("FakeQuantWithMinMaxArgs", {b.Max(b.Add(scaled, 1.0), 0.0)}), 20);
       }},
      {"transpose", Transposing(kFloat32, {2048, 2048}, {1, 0})},
      {"transpose, int8", Transposing(kInt8, {4096, 4096}, {1, 0})},
      {"transpose, to planes", Transposing(kFloat32, {4, 112, 112, 96}, {0, 3, 1, 2})},
      {"product, matrix", QuantizedProduct(1024, 1024, 1024)},
      {"product, matrix, hybrid", HybridProduct(1024, 1024, 1024)},
      {"product, vector", HybridProduct(1, 2048, 4096)},
      {"product, batch",
       [](B b) {
         const LayerOr sums =
             b.Apply("BatchProduct", BatchProduct({3, -5}),
                     {b.Input("x", kInt8, {12, 256, 64}), b.Input("y", kInt8, {12, 64, 256})});
         return b.Apply("Rescale", Rescale({.factors = {0.001}}), {sums});
       }},
      {"softmax",
       [](B b) {
         return b.Apply("Softmax", Softmax(1), {b.Input("x", kFloat32, {12, 256, 256})});
       }},
      {"pool, int8",
       [](B b) {
         const PoolWindow window = {.size = 3, .before = 1, .count = 112};
         return b.Apply("Pool", Pool({false, window, window}), {Image(b, kInt8)});
       }},
      {"resize, int8",
       [](B b) {
         return b.Apply("Resize", ResizeBilinear({224, 224, false, true, kInt8}), {Image(b, kInt8)});
       }},
      {"concat, int8",
       [](B b) {
         return b.Concat({Image(b, kInt8), Image(b, kInt8, "y")}, 3);
       }},
      {"convolution, 1x1", Convolving(56, 144, 1, 192)},
      {"convolution, 3x3", Convolving(56, 128, 3, 256)},
      {"depthwise, 3x3", Convolving(112, 96, 3)},
      {"depthwise, 5x5", Convolving(56, 240, 5)},
  };
  return subjects;
}

// The kernel that writes a subject's result.
struct Planned {
  std::string subject;
  const Gpu* gpu;
  Target target;
  Plan::Step step;

  std::string Name() const {
    return absl::StrCat(subject, " on ", NameOf(gpu->family),
                        target.language == Language::kGlsl ? " in GLSL" : " in OpenCL");
  }
  bool Is(const char* kind) const { return absl::StartsWith(subject, kind); }
  bool Multiplies() const { return Is("product") || Is("convolution") || Is("depthwise"); }
};

std::vector<Planned> PlanAll() {
  std::vector<Planned> all;
  for (const auto& [name, layers] : Subjects()) {
    const NetworkBuilder builder;
    Must(builder.Output("result", layers(builder)));
    std::vector<Shape> shapes;
    for (const Network::Port& input : builder.Network()->inputs())
      shapes.push_back(Must(Shape::Create(input.tensor->shape.dims())));
    Graph graph = Must(SizeNetwork(*builder.Network(), shapes));
    Must(Simplify(graph));
    for (const Gpu& gpu : kGpus) {
      for (const Language language : {Language::kOpenCl, Language::kGlsl}) {
        const DeviceInfo info = InfoOf(gpu, language);
        const Schedule schedule = Must(MakeSchedule(graph, info, true));
        EXPECT_EQ(schedule.steps.size(), 1) << name;
        const GPUOperation& operation = schedule.steps[0].operation;
        all.push_back({name, &gpu, info.target,
                       Must(PlanWithinLimits(operation, info, operation.launches(info)[0])).steps.back()});
      }
    }
  }
  return all;
}

const std::vector<Planned>& Kernels() {
  static const std::vector<Planned> kernels = PlanAll();
  return kernels;
}

TEST(GpuShapes, TheTraceTellsGoodLoadsFromBad) {
  const auto trace = [](int lanes, int stride) {
    Kernel k("copy", {}, 64);
    k.Output("to").Store(k.GlobalIndex(), k.Input("from").Load(k.GlobalIndex() * stride, lanes));
    Plan plan;
    Must(plan.AddStep(k, std::vector<BufferRef>(2), 4096));
    const AccessShares shares = TraceAccesses(plan.steps[0], Direction::kLoads);
    return std::pair(shares.wide, shares.coalesced);
  };
  EXPECT_EQ(trace(4, 1), std::pair(1.0, 1.0));
  EXPECT_EQ(trace(1, 1), std::pair(0.0, 1.0));
  EXPECT_EQ(trace(4, 2), std::pair(1.0, 0.0));
  EXPECT_EQ(trace(1, 2), std::pair(0.0, 0.0));
  EXPECT_EQ(trace(4, 0), std::pair(1.0, 1.0));
}

TEST(GpuShapes, LoadsTakeSixteenBytes) {
  for (const Planned& kernel : Kernels()) {
    // A tile of bytes that is 16 wide has no room in a phone's registers.
    const bool is_tile = kernel.Is("depthwise") || kernel.Is("transpose, int8");
    if (is_tile && !HasManyRegisters(kernel.gpu->family)) continue;
    // Where elements grow, it is the stores that take 16 bytes.
    const Direction direction = kernel.Is("dequantize") ? Direction::kStores : Direction::kLoads;
    EXPECT_GE(TraceAccesses(kernel.step, direction).wide, kMostBytes) << kernel.Name();
  }
}

TEST(GpuShapes, NeighboursLoadAndStoreNeighbouringAddresses) {
  for (const Planned& kernel : Kernels()) {
    EXPECT_GE(TraceAccesses(kernel.step, Direction::kLoads).coalesced, kMostBytes) << kernel.Name();
    // There an invocation has a row to itself, and fills its sector with two stores.
    if (kernel.gpu->family == Family::kAdreno && kernel.subject == "product, matrix") continue;
    EXPECT_GE(TraceAccesses(kernel.step, Direction::kStores).coalesced, kMostBytes)
        << "stores of " << kernel.Name();
  }
}

TEST(GpuShapes, InvocationsFillTheChip) {
  for (const Planned& kernel : Kernels()) {
    EXPECT_GE(kernel.step.groups * kernel.step.code.group_size, kernel.gpu->invocations) << kernel.Name();
    EXPECT_GE(kernel.step.code.group_size, 64) << kernel.Name();
  }
}

TEST(GpuShapes, OnlyBuffersAndSharedMemoryAreIndexed) {
  // Their names start with m_. An OpenCL buffer may be cast first, or indexed again from an element's
  // address, which ends in "])". An intrinsic's declaration has lists.
  const std::regex allowed(R"((\bm_\w+\)?|\]\)|(extensions|capabilities) = )\[)");
  for (const Planned& kernel : Kernels()) {
    const std::string source = Print(kernel.step.code, kernel.target);
    const auto indexed = std::distance(std::sregex_iterator(source.begin(), source.end(), allowed), {});
    EXPECT_EQ(std::ranges::count(source, '['), indexed) << kernel.Name();
    EXPECT_EQ(std::ranges::count(kernel.step.code.instructions, Op::kPermute, &Instruction::op), 0)
        << kernel.Name();
  }
}

TEST(GpuShapes, OpenClProductsUseTheFamilysDotInstruction) {
  for (const Planned& kernel : Kernels()) {
    if (!kernel.Multiplies() || kernel.target.language != Language::kOpenCl) continue;
    EXPECT_TRUE(absl::StrContains(Print(kernel.step.code, kernel.target), kernel.gpu->dot_spelling))
        << kernel.Name();
  }
}

#ifdef RUNG_VULKAN
TEST(GpuShapes, SpirvOfProductsHasTheDotInstruction) {
  constexpr uint32_t kHeaderWords = 5;
  constexpr uint32_t kOpSDot = 4450;
  const vulkan::SpirvCompiler compiler;
  for (const Planned& kernel : Kernels()) {
    if (!kernel.Multiplies() || kernel.target.language != Language::kGlsl) continue;
    const std::vector<uint32_t> spirv = Must(compiler.Compile(Print(kernel.step.code, kernel.target)));
    int dots = 0;
    for (size_t i = kHeaderWords; i < spirv.size(); i += spirv[i] >> 16)
      dots += (spirv[i] & 0xffff) == kOpSDot;
    EXPECT_GT(dots, 0) << kernel.Name();
  }
}
#endif

}  // namespace
}  // namespace rung::test
