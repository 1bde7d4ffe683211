#include <rung/backends/vulkan/matrices.h>

#include <rung/codegen/group_product.h>

#include <bit>

namespace rung::vulkan {
namespace {

constexpr auto kFeaturesType = static_cast<VkStructureType>(1000506000);
constexpr auto kOfferType = static_cast<VkStructureType>(1000506001);

// One product that the device offers, as vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR writes it.
struct Offer {
  VkStructureType type = kOfferType;
  void* next = nullptr;
  uint32_t rows = 0;
  uint32_t columns = 0;
  uint32_t depth = 0;
  uint32_t left = 0;
  uint32_t right = 0;
  uint32_t addend = 0;
  uint32_t result = 0;
  VkBool32 saturates = VK_FALSE;
  uint32_t scope = 0;
};

bool IsPowerOfTwoWithin(uint32_t value, uint32_t least, uint32_t most) {
  return std::has_single_bit(value) && value >= least && value <= most;
}

bool IsUsable(const Offer& offer) {
  return offer.left == VK_COMPONENT_TYPE_SINT8_NV && offer.right == VK_COMPONENT_TYPE_SINT8_NV &&
         offer.addend == VK_COMPONENT_TYPE_SINT32_NV && offer.result == VK_COMPONENT_TYPE_SINT32_NV &&
         !offer.saturates && offer.scope == VK_SCOPE_SUBGROUP_NV && IsPowerOfTwoWithin(offer.rows, 4, 32) &&
         IsPowerOfTwoWithin(offer.columns, 4, 32) &&
         IsPowerOfTwoWithin(offer.depth, 4, 4 * GroupProduct::kWords);
}

}  // namespace

MatrixFeatures::MatrixFeatures(void* next)
    : subgroups_{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
                 .pNext = next,
                 .computeFullSubgroups = VK_TRUE},
      bytes_{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES,
             .pNext = &subgroups_,
             .shaderInt8 = VK_TRUE},
      memory_model_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES, &bytes_, VK_TRUE},
      matrices_{kFeaturesType, &memory_model_, VK_TRUE} {}

bool MatrixFeatures::AllOn() const {
  return subgroups_.computeFullSubgroups && bytes_.shaderInt8 && memory_model_.vulkanMemoryModel &&
         matrices_.cooperativeMatrix;
}

std::optional<MatrixShape> FindMatrixShape(const PhysicalDevice& device) {
  const Instance& vk = *device.instance;
  MatrixFeatures needed;
  VkPhysicalDeviceFeatures2 features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, needed.chain()};
  vk.GetPhysicalDeviceFeatures2(device.handle, &features);
  VkPhysicalDeviceSubgroupProperties subgroups = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceProperties2 properties = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &subgroups};
  vk.GetPhysicalDeviceProperties2(device.handle, &properties);
  const auto list = reinterpret_cast<VkResult(VKAPI_PTR*)(VkPhysicalDevice, uint32_t*, Offer*)>(
      vk.GetInstanceProcAddr(vk.handle, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  uint32_t count = 0;
  if (!needed.AllOn() || list == nullptr || list(device.handle, &count, nullptr) != VK_SUCCESS)
    return std::nullopt;
  std::vector<Offer> offers(count);
  if (list(device.handle, &count, offers.data()) != VK_SUCCESS) return std::nullopt;

  const auto volume = [](const Offer& offer) { return offer.rows * offer.columns * offer.depth; };
  Offer best;
  for (const Offer& offer : offers) {
    if (IsUsable(offer) && volume(offer) > volume(best)) best = offer;
  }
  if (volume(best) == 0) return std::nullopt;
  return MatrixShape{static_cast<int>(best.rows), static_cast<int>(best.columns),
                     static_cast<int>(best.depth), static_cast<int>(subgroups.subgroupSize)};
}

}  // namespace rung::vulkan
