/* The C API of rung: quantized operations, networks and LiteRT models on OpenCL and Vulkan. It is C99.
 *
 * Errors: a call that can fail returns a status code, and describes a failure in its last argument, which
 * may be NULL. A handle that it was to make is then NULL.
 *
 * Handles: each is freed by its own function, which accepts NULL. They may be freed in any order.
 *
 * Memory: no call keeps a pointer that it is given. Arrays are dense and row-major, and need no alignment.
 *
 * Threads: calls on one device, its tensors and its executables take turns. One thread at a time may use a
 * network. */

#ifndef RUNG_RUNG_H_
#define RUNG_RUNG_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Such as "0.1.0". */
const char* rung_version(void);

/* ---- Errors */

typedef enum rung_code {
  RUNG_OK = 0,
  RUNG_INVALID_ARGUMENT = 1,
  /* The request is sound, but over a limit or the memory at hand. */
  RUNG_OVER_LIMIT = 2,
  /* There is no such device, or it is lost. */
  RUNG_UNAVAILABLE = 3,
  /* Anything else, such as a driver's error. */
  RUNG_FAILED = 4
} rung_code;

typedef struct rung_error {
  /* Names the value at fault. A longer one is cut short. */
  char message[2048];
} rung_error;

/* ---- Types and shapes */

typedef int32_t rung_type;
enum {
  RUNG_FLOAT32 = 0,
  RUNG_FLOAT16 = 1,
  RUNG_INT32 = 2,
  RUNG_INT16 = 3,
  RUNG_INT8 = 4,
  RUNG_UINT8 = 5,
  /* Two in a byte, the earlier in the low half. */
  RUNG_INT4 = 6,
  /* Only of a model's inputs and outputs. On the device it is int32 with one more axis, of 2. */
  RUNG_INT64 = 7
};

enum { RUNG_MAX_RANK = 8, RUNG_UNKNOWN = -1 };

/* A dimension may be RUNG_UNKNOWN in a network, and in an executable that has not been sized. */
typedef struct rung_def {
  rung_type type;
  int32_t rank;
  int64_t dims[RUNG_MAX_RANK];
} rung_def;

/* The size of such an array, or -1 if `def` is unsound or has an unknown dimension. */
int64_t rung_def_bytes(const rung_def* def);

/* ---- Devices */

typedef struct rung_device rung_device;

typedef struct rung_device_info {
  /* "opencl" or "vulkan". */
  char backend[16];
  char name[256];
  char driver[256];
  /* Whether it is a driver that runs on the CPU. */
  int32_t is_software;
} rung_device_info;

/* Counts the devices of "opencl" or "vulkan", or for NULL of the default back end, and describes the first
 * `capacity` of them. Real GPUs come first. If there is none, the error says why. */
rung_code rung_list_devices(const char* backend, rung_device_info* infos, size_t capacity, size_t* count,
                            rung_error* error);

/* Zeros, like NULL options, ask for the defaults. */
typedef struct rung_device_options {
  /* As for rung_list_devices, and a position in that list. */
  const char* backend;
  int32_t index;
  /* Where compiled programs outlive the process. NULL: nowhere. */
  const char* cache_folder;
} rung_device_options;

rung_code rung_device_open(const rung_device_options* options, rung_device** device, rung_error* error);
/* It lasts as long as the handle. */
const rung_device_info* rung_device_get_info(const rung_device* device);
void rung_device_free(rung_device* device);

/* ---- Tensors in device memory */

typedef struct rung_tensor rung_tensor;

/* The elements are arbitrary until written. */
rung_code rung_tensor_create(rung_device* device, const rung_def* def, rung_tensor** tensor,
                             rung_error* error);
/* It lasts as long as the handle. */
const rung_def* rung_tensor_get_def(const rung_tensor* tensor);
/* `bytes` is the whole tensor's. */
rung_code rung_tensor_write(rung_tensor* tensor, const void* data, size_t bytes, rung_error* error);
rung_code rung_tensor_read(const rung_tensor* tensor, void* data, size_t bytes, rung_error* error);
void rung_tensor_free(rung_tensor* tensor);

/* ---- Executables: an operation, a network or a model, compiled for one device */

typedef struct rung_executable rung_executable;

typedef int32_t rung_side;
enum { RUNG_INPUT = 0, RUNG_OUTPUT = 1 };

typedef struct rung_port {
  /* It lasts as long as the executable. */
  const char* name;
  rung_def def;
  /* Of a model's tensor with one scale: real = scale * (stored - zero_point). Otherwise both are 0. */
  float scale;
  int32_t zero_point;
} rung_port;

size_t rung_executable_port_count(const rung_executable* executable, rung_side side);
rung_code rung_executable_port(const rung_executable* executable, rung_side side, size_t index,
                               rung_port* port, rung_error* error);

typedef struct rung_input {
  const void* data;
  size_t bytes;
} rung_input;

typedef struct rung_output {
  void* data;
  size_t bytes;
} rung_output;

/* Uploads, runs and downloads, straight from and to the caller's arrays. */
rung_code rung_executable_run(rung_executable* executable, const rung_input* inputs, size_t input_count,
                              const rung_output* outputs, size_t output_count, rung_error* error);

/* For data that stays on the device: a new handle to an input's or output's own memory, and a run on what the
 * inputs hold. A replay clamps a model's gather index that is out of range, where a run refuses it. */
rung_code rung_executable_tensor(rung_executable* executable, rung_side side, size_t index,
                                 rung_tensor** tensor, rung_error* error);
rung_code rung_executable_replay(rung_executable* executable, rung_error* error);

/* Sizes a network for these inputs, in new tensors. On failure it stays as it was. */
rung_code rung_executable_resize(rung_executable* executable, const rung_def* inputs, size_t input_count,
                                 rung_error* error);
void rung_executable_free(rung_executable* executable);

/* ---- Operations by name */

/* A name, and its inputs and attributes such as "input scales [axis=-1]". Both are NULL past the last. */
const char* rung_operation_name(size_t index);
const char* rung_operation_synopsis(size_t index);

/* The value is text, as on the command line: "8", "true", "1e-3", "qint8", "HALF_UP". */
typedef struct rung_attribute {
  const char* name;
  const char* value;
} rung_attribute;

/* An input of an operation, in one of three ways. */
typedef struct rung_operand {
  /* Alone: an input of the executable, in a new tensor. */
  rung_def def;
  /* With `def`: a constant, which is checked and packed once, and is no input of the executable. */
  const void* constant;
  /* Alone: an input of the executable, in this tensor, such as another executable's output. */
  const rung_tensor* tensor;
} rung_operand;

rung_code rung_compile_operation(rung_device* device, const char* name, const rung_operand* operands,
                                 size_t operand_count, const rung_attribute* attributes,
                                 size_t attribute_count, rung_executable** executable, rung_error* error);

/* ---- Networks */

typedef struct rung_network rung_network;
/* The output of a layer, by its position in the network. */
typedef int32_t rung_value;

rung_code rung_network_create(rung_network** network, rung_error* error);
rung_code rung_network_input(rung_network* network, const char* name, const rung_def* def, rung_value* value,
                             rung_error* error);
rung_code rung_network_constant(rung_network* network, const rung_def* def, const void* data, size_t bytes,
                                rung_value* value, rung_error* error);
/* `kind` is the name of an operation, or of a layer such as "Add" or "Reshape": see docs/c-api.md. */
rung_code rung_network_layer(rung_network* network, const char* kind, const rung_value* inputs,
                             size_t input_count, const rung_attribute* attributes, size_t attribute_count,
                             rung_value* value, rung_error* error);
rung_code rung_network_output(rung_network* network, const char* name, rung_value value, rung_error* error);
rung_code rung_network_value_def(const rung_network* network, rung_value value, rung_def* def,
                                 rung_error* error);
void rung_network_free(rung_network* network);

/* If an input has an unknown dimension, the work waits for rung_executable_resize. */
rung_code rung_compile_network(rung_device* device, const rung_network* network, rung_executable** executable,
                               rung_error* error);

/* ---- Models */

/* Uses float kernels whose last bits differ from LiteRT's, even in a model with quantized activations. */
enum { RUNG_ALLOW_INEXACT = 1 };

/* `data` is a .tflite file, aligned to 4 bytes. The error lists each operator that rung does not take. */
rung_code rung_compile_model(rung_device* device, const void* data, size_t bytes, uint32_t flags,
                             rung_executable** executable, rung_error* error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* RUNG_RUNG_H_ */
