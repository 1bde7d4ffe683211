// Devices and their tensors.

#include <rung/backends/devices.h>
#include <rung/c/handles.h>

using namespace rung;
using namespace rung::c;

namespace {

absl::StatusOr<std::optional<Backend>> BackendNamed(const char* name) {
  if (name == nullptr) return std::nullopt;
  return ParseBackend(name);
}

rung_device_info Describe(const DeviceInfo& info) {
  rung_device_info result = {.is_software = info.is_software()};
  CopyText(NameOf(BackendOf(info)), result.backend);
  CopyText(info.name, result.name);
  CopyText(info.driver, result.driver);
  return result;
}

}  // namespace

rung_code rung_list_devices(const char* backend, rung_device_info* infos, size_t capacity, size_t* count,
                            rung_error* error) {
  return Guard(error, [&]() -> absl::Status {
    RUNG_REFUSE_NULL(count);
    *count = 0;
    RUNG_RETURN_IF_ERROR(ArrayOf("infos", infos, capacity).status());
    RUNG_ASSIGN_OR_RETURN(const std::optional<Backend> chosen, BackendNamed(backend));
    RUNG_ASSIGN_OR_RETURN(const auto devices, chosen ? ListDevices(*chosen) : ListDefaultDevices());
    *count = devices.size();
    for (size_t i = 0; i < std::min(capacity, *count); ++i) infos[i] = Describe(devices[i].info);
    return absl::OkStatus();
  });
}

rung_code rung_device_open(const rung_device_options* options, rung_device** device, rung_error* error) {
  return Make(device, error, [&]() -> absl::StatusOr<std::unique_ptr<rung_device>> {
    const rung_device_options given = options == nullptr ? rung_device_options{} : *options;
    RUNG_ASSIGN_OR_RETURN(const std::optional<Backend> backend, BackendNamed(given.backend));
    const auto shared = std::make_shared<SharedRuntime>();
    RUNG_ASSIGN_OR_RETURN(
        shared->runtime,
        OpenRuntime({.backend = backend, .index = given.index},
                    {.cache_folder = std::string(absl::NullSafeStringView(given.cache_folder))}));
    return std::make_unique<rung_device>(rung_device{shared, Describe(shared->runtime->info())});
  });
}

const rung_device_info* rung_device_get_info(const rung_device* device) {
  return device == nullptr ? nullptr : &device->info;
}

void rung_device_free(rung_device* device) { delete device; }

rung_code rung_tensor_create(rung_device* device, const rung_def* def, rung_tensor** tensor,
                             rung_error* error) {
  return Make(tensor, error, [&]() -> absl::StatusOr<std::unique_ptr<rung_tensor>> {
    RUNG_REFUSE_NULL(device);
    RUNG_ASSIGN_OR_RETURN(const TensorDef checked, DefOf(def));
    const std::lock_guard lock(device->shared->mutex);
    RUNG_ASSIGN_OR_RETURN(const DeviceTensor made, device->shared->runtime->Allocate(checked));
    return std::make_unique<rung_tensor>(rung_tensor{device->shared, made});
  });
}

const rung_def* rung_tensor_get_def(const rung_tensor* tensor) {
  return tensor == nullptr ? nullptr : &tensor->def;
}

rung_code rung_tensor_write(rung_tensor* tensor, const void* data, size_t bytes, rung_error* error) {
  return Guard(error, [&]() -> absl::Status {
    RUNG_REFUSE_NULL(tensor);
    RUNG_ASSIGN_OR_RETURN(const auto array, ArrayOf("data", static_cast<const std::byte*>(data), bytes));
    const std::lock_guard lock(tensor->shared->mutex);
    return tensor->shared->runtime->Upload(array, tensor->tensor);
  });
}

rung_code rung_tensor_read(const rung_tensor* tensor, void* data, size_t bytes, rung_error* error) {
  return Guard(error, [&]() -> absl::Status {
    RUNG_REFUSE_NULL(tensor);
    RUNG_ASSIGN_OR_RETURN(const auto array, ArrayOf("data", static_cast<std::byte*>(data), bytes));
    const std::lock_guard lock(tensor->shared->mutex);
    return tensor->shared->runtime->Download(tensor->tensor, array);
  });
}

void rung_tensor_free(rung_tensor* tensor) { FreeInTurn(tensor); }
