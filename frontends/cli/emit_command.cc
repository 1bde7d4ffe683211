#include <rung/backends/vulkan/spirv_compiler.h>
#include <rung/cli/request.h>
#include <rung/codegen/printer.h>
#include <rung/gpu/argument_packing.h>

#include <iostream>

namespace rung::cli {
namespace {

absl::Status WriteSpirv([[maybe_unused]] const std::string& glsl) {
#ifdef RUNG_VULKAN
  RUNG_ASSIGN_OR_RETURN(const std::vector<uint32_t> words, vulkan::SpirvCompiler().Compile(glsl));
  std::cout.write(reinterpret_cast<const char*>(words.data()), 4 * std::ssize(words));
  return absl::OkStatus();
#else
  return absl::UnimplementedError("this build of rung leaves out Vulkan, and so SPIR-V");
#endif
}

}  // namespace

absl::Status EmitCommand(const Arguments& arguments) {
  RUNG_ASSIGN_OR_RETURN(const Request request, Request::Parse(arguments));
  // The weakest GPU, whose source runs everywhere.
  DeviceInfo device;
  device.target.language = arguments.target == "opencl" ? Language::kOpenCl : Language::kGlsl;
  const GPUOperation& operation = request.operation();
  RUNG_ASSIGN_OR_RETURN(const Plan plan,
                        PlanWithinLimits(operation, device, operation.launches(device).front()));
  std::vector<std::string> sources;
  for (const Plan::Step& step : plan.steps) {
    std::string source = Print(step.code, device.target);
    if (std::find(sources.begin(), sources.end(), source) == sources.end())
      sources.push_back(std::move(source));
  }
  if (sources.empty()) return Invalid("an empty tensor needs no kernel");
  const int last = static_cast<int>(sources.size()) - 1;
  const int chosen = arguments.kernel.value_or(last);
  if (chosen < 0 || chosen > last) return Invalid("there is no kernel ", chosen, "; the last is ", last);
  if (!arguments.kernel && last > 0)
    std::cerr << "rung: this is the last of " << last + 1 << " kernels; --kernel N gives the others\n";
  if (arguments.target == "spirv") return WriteSpirv(sources[chosen]);
  std::cout << sources[chosen];
  return absl::OkStatus();
}

}  // namespace rung::cli
