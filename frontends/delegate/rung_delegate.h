#ifndef RUNG_DELEGATE_RUNG_DELEGATE_H_
#define RUNG_DELEGATE_RUNG_DELEGATE_H_

/* What librung_delegate.so offers to a host that has GPU objects of its own. C99. See docs/embedding.md. */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct TfLiteDelegate;

/* Receives the cause of a failure. If it is null, that goes to standard error. */
typedef void (*RungErrorReporter)(const char* message);

/* The fields of rung::vulkan::HostDevice, which <rung/backends/vulkan/embedding.h> describes. */
typedef struct RungVulkanHost {
  void* instance;
  void* physical_device;
  void* device;
  void* queue;
  uint32_t queue_family;
  /* Each is nonzero if the host enabled it. */
  int float_controls;
  int integer_dot_product;
  int cooperative_matrices;
  /* A PFN_vkGetInstanceProcAddr, or null. */
  void (*get_instance_proc_addr)(void);
} RungVulkanHost;

/* A delegate that works in the host's in-order cl_command_queue, or on its Vulkan queue; or null after a
 * failure. The options are the delegate's usual ones, of which `backend` and `device` have no effect.
 * rung_delegate_destroy ends it, after its interpreters. */
struct TfLiteDelegate* rung_delegate_create_opencl(void* queue, const char* const* keys,
                                                   const char* const* values, size_t count,
                                                   RungErrorReporter report_error);
struct TfLiteDelegate* rung_delegate_create_vulkan(const RungVulkanHost* host, const char* const* keys,
                                                   const char* const* values, size_t count,
                                                   RungErrorReporter report_error);
void rung_delegate_destroy(struct TfLiteDelegate* delegate);

/* From now on the tensor of that index, in the first graph that the delegate was applied to, lives in `bytes`
 * of a cl_mem or VkBuffer from `offset`, and the interpreter's own array is neither read nor written. A
 * `buffer` of 0 undoes that. Returns 0, or 1 after a failure. */
int rung_delegate_bind_buffer(struct TfLiteDelegate* delegate, int tensor, uint64_t buffer, int64_t offset,
                              int64_t bytes, RungErrorReporter report_error);

#ifdef __cplusplus
}
#endif

#endif
