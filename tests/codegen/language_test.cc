#include <rung/backends/vulkan/spirv_compiler.h>
#include <rung/codegen/float_primitives.h>
#include <rung/codegen/group_product.h>
#include <rung/codegen/printer.h>

#include <clocale>
#include <locale>

#include "../support/expect.h"

namespace rung::test {
namespace {

using Body = std::function<void(Kernel&, const Memory& in, const Memory& out)>;

absl::StatusOr<KernelCode> Build(const Body& body, const Target& target = {}) {
  Kernel k("test", target, 64);
  const Memory in = k.Input("in");
  body(k, in, k.Output("out"));
  return k.Finish();
}

std::string Source(Language language, const Body& body) {
  return Print(Must(Build(body, {language})), {language});
}

void ScaleAndShift(Kernel& k, const Memory& in, const Memory& out) {
  const U32 i = k.LocalIndex();
  k.If(i < k.Size("count", 9),
       [&] { out.Store(i, Bitcast<U32>(Bitcast<F32>(in.Load(i, 8)) * k.Uniform("scale", 2.0f) + 0.25f)); });
}

TEST(Printer, WritesOpenCl) {
  EXPECT_EQ(Source(Language::kOpenCl, ScaleAndShift), R"(#pragma OPENCL FP_CONTRACT OFF

__kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void rung_test(
    __global const uint* restrict m_in,
    __global uint* restrict m_out,
    const uint16 uniforms0) {
  const uint u_first_group = uniforms0.s0;
  const uint u_count = uniforms0.s1;
  const float u_scale = as_float(uniforms0.s2);
  if (((uint)get_local_id(0)) < u_count) {
    const uint8 v0 = ((__global const uint8*)m_in)[(uint)get_local_id(0)];
    const float8 v1 = as_float8(v0) * ((float8)(u_scale));
    const float8 v2 = v1 + ((float8)(0.25f));
    ((__global uint8*)m_out)[(uint)get_local_id(0)] = as_uint8(v2);
  }
}
)");
}

TEST(Printer, SplitsWideValuesForGlslAndKeepsThemPrecise) {
  const std::string source = Source(Language::kGlsl, ScaleAndShift);
  for (const char* line :
       {"uvec4 v0 = m_in_x4[(gl_LocalInvocationID.x * 2u) + 0u];",
        "uvec4 v1 = m_in_x4[(gl_LocalInvocationID.x * 2u) + 1u];",
        "precise vec4 v2 = uintBitsToFloat(v0) * vec4(u_scale);", "precise vec4 v3 = v2 + vec4(0.25f);"}) {
    EXPECT_NE(source.find(line), std::string::npos) << line << " is not in\n" << source;
  }
}

TEST(Printer, IgnoresTheOrderInWhichOperandsWereBuilt) {
  const auto sum = [](bool reversed) {
    return [=](Kernel& k, const Memory& in, const Memory& out) {
      U32 terms[2];
      for (const int i : {reversed ? 1 : 0, reversed ? 0 : 1})
        terms[i] = in.Load(i) * k.Size(i == 0 ? "a" : "b", i);
      out.Store(0, terms[0] - terms[1]);
    };
  };
  for (const Language language : {Language::kOpenCl, Language::kGlsl})
    EXPECT_EQ(Source(language, sum(false)), Source(language, sum(true)));
}

TEST(Locale, ADecimalCommaChangesNothing) {
  const auto generate = [] {
    const Body body = [](Kernel&, const Memory& in, const Memory& out) {
      out.Store(1000, Bitcast<U32>(RoundHalfAway(Bitcast<F32>(in.Load(0)) * 1234.5f) + 1e-20f));
    };
    std::pair<std::string, std::vector<uint32_t>> outputs = {
        Source(Language::kOpenCl, body) + Source(Language::kGlsl, body), {}};
#ifdef RUNG_VULKAN
    outputs.second = Must(vulkan::SpirvCompiler().Compile(Source(Language::kGlsl, body)));
#endif
    return outputs;
  };
  const auto plain = generate();
  const std::locale before = std::locale::global(std::locale("de_DE.UTF-8"));
  EXPECT_STREQ(std::localeconv()->decimal_point, ",");
  EXPECT_EQ(generate(), plain);
  std::locale::global(before);
  EXPECT_NE(plain.first.find("1234.5f"), std::string::npos);
}

#ifdef RUNG_VULKAN
// The shapes of NVIDIA, AMD, Intel and Mali, which no driver here has.
TEST(Printer, CooperativeMatricesOfEachShapeCompile) {
  for (const MatrixShape& shape :
       {MatrixShape{16, 16, 32, 32}, {16, 16, 16, 64}, {8, 16, 32, 16}, {4, 4, 16, 16}}) {
    const Target target = {.language = Language::kGlsl, .features = {.tiles_khr = true}, .matrix = shape};
    for (const bool allows_matrices : {false, true}) {
      const Body body = [&](Kernel& k, const Memory& in, const Memory& out) {
        const auto source = [&](U32 line, U32 word) { return in.Load(line + word, 4); };
        out.Store(0, Bitcast<U32>(MultiplyInGroup(k, {4, 4, 8, 2, source, source}, allows_matrices)[0]));
      };
      const std::string source = Print(Must(Build(body, target)), target);
      EXPECT_EQ(vulkan::UsesMatrices(Must(vulkan::SpirvCompiler().Compile(source))), allows_matrices);
    }
  }
}
#endif

TEST(Checker, NamesEachMisuse) {
  Kernel other("other", {}, 1);
  using M = const Memory&;
  const std::pair<const char*, Body> cases[] = {
      {"operands have 2 and 4 lanes",
       [](Kernel&, M in, M out) { out.Store(0, in.Load(0, 4) + in.Load(0, 2)); }},
      {"a value has 3 lanes", [](Kernel&, M in, M out) { out.Store(0, in.Load(0, 3)); }},
      {"lane 4 is taken", [](Kernel&, M in, M out) { out.Store(0, in.Load(0, 4)[4]); }},
      {"index has 2 lanes", [](Kernel& k, M in, M) { k.If(in.Load(0, 2) == 0, [] {}); }},
      {"input 'in' is stored to", [](Kernel&, M in, M) { in.Store(0, 1); }},
      {"input 'in' is stored to", [](Kernel&, M in, M) { in.StoreUnaligned(1, in.Load(0, 4)); }},
      {"another kernel", [&](Kernel&, M, M out) { out.Store(0, other.LocalIndex()); }},
      {"unset", [](Kernel&, M, M out) { out.Store(0, U32()); }},
      {"a variable of 1 lanes", [](Kernel& k, M in, M) { k.Declare(U32(0)).Set(in.Load(0, 2)); }},
      {"outside the block",
       [](Kernel& k, M, M out) {
         U32 leaked;
         k.For(0, 4, 1, [&](U32 i) { leaked = i; });
         out.Store(0, leaked);
       }},
      {"barrier may be skipped", [](Kernel& k, M, M) { k.If(k.LocalIndex() < 3, [&] { k.Barrier(); }); }},
      {"over the limit of 16384", [](Kernel& k, M, M) { k.Shared("tile", 1025, 4); }},
      {"another width", [](Kernel& k, M, M) { k.Shared("tile", 8, 4).Store(0, 1); }},
      {"two arrays are named 'in'", [](Kernel& k, M, M) { k.Input("in"); }},
      {"not a valid name", [](Kernel& k, M, M) { k.Size("x; evil()", 1); }},
      {"given two values", [](Kernel& k, M, M out) { out.Store(k.Size("x", 1), k.Size("x", 2)); }},
      {"32 bits cannot hold", [](Kernel& k, M, M) { k.Size("x", int64_t{1} << 32); }},
  };
  for (const auto& [cause, body] : cases) EXPECT_TRUE(FailsWith(Build(body), cause));
}

TEST(Checker, AllowsABarrierThatTheWholeGroupReaches) {
  EXPECT_TRUE(Build([](Kernel& k, const Memory&, const Memory&) {
                k.For(0, k.GroupIndex(), 1, [&](U32) { k.Barrier(); });
              }).ok());
}

template <typename T>
concept Divisible = requires(T a, T b) {
  a / b;
};
template <typename A, typename B>
concept Addable = requires(A a, B b) {
  a + b;
};

static_assert(Divisible<U32> && !Divisible<F32>,
              "A task must choose between exact and approximate division.");
static_assert(Addable<F32, float> && !Addable<F32, I32> && !Addable<I32, float> && !Addable<I32, U32> &&
              !Addable<Bool, Bool>);

}  // namespace
}  // namespace rung::test
