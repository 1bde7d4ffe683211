/* The C API, from C99. The argument is a back end, or "memory" for the test that limits the address space. */

#define _POSIX_C_SOURCE 200809L

#include <rung/rung.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static rung_error error;

static void Check(int holds, const char* text, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\nThe last error: %s\n", line, text, error.message);
  exit(1);
}

#define CHECK(condition) Check(condition, #condition, __LINE__)
#define OK(function, ...) CHECK(function(__VA_ARGS__, &error) == RUNG_OK)
#define REFUSED(cause, function, ...) \
  CHECK(function(__VA_ARGS__, &error) == RUNG_INVALID_ARGUMENT && strstr(error.message, cause) != NULL)
#define COUNT(array) (sizeof(array) / sizeof(array)[0])
#define SAME(a, b) CHECK(sizeof(a) == sizeof(b) && memcmp(a, b, sizeof(a)) == 0)

static const rung_def kFloats = {RUNG_FLOAT32, 1, {4}};
static const float kValues[4] = {-100, -1, 0.5f, 3};
static const rung_attribute kToInt8[] = {
    {"quantization_min_val", "-128"}, {"quantization_max_val", "127"}, {"Tout", "qint8"}};
static const float kScale = 0.5f;
static const int32_t kZeroPoint = 1;

static rung_device* Open(const char* backend) {
  const rung_device_options options = {.backend = backend};
  rung_device* device = NULL;
  OK(rung_device_open, &options, &device);
  return device;
}

static void TestDevices(const char* backend, rung_device* device) {
  rung_device_info first;
  size_t count = 0;
  OK(rung_list_devices, backend, &first, 1, &count);
  CHECK(count >= 1 && strcmp(first.backend, backend) == 0);
  CHECK(first.name[0] != '\0' && strcmp(first.name, rung_device_get_info(device)->name) == 0);

  const rung_device_options metal = {.backend = "metal"}, past_the_last = {backend, (int32_t)count, NULL};
  REFUSED("metal", rung_device_open, &metal, &device);
  CHECK(device == NULL);
  REFUSED("there is no device", rung_device_open, &past_the_last, &device);
  CHECK(rung_device_open(&metal, &device, NULL) == RUNG_INVALID_ARGUMENT);
}

static void TestTensors(rung_device* device) {
  const rung_def odd = {RUNG_INT4, 2, {3, 3}}, wide = {RUNG_INT64, 1, {3}}, unknown = {RUNG_INT8, 1, {-1}};
  const rung_def deep = {RUNG_INT8, 9, {0}}, alien = {42, 0, {0}}, huge = {RUNG_INT8, 1, {INT64_C(1) << 50}};
  CHECK(rung_def_bytes(&odd) == 5 && rung_def_bytes(&wide) == 24);
  CHECK(rung_def_bytes(&unknown) == -1 && rung_def_bytes(&deep) == -1 && rung_def_bytes(NULL) == -1);

  rung_tensor* tensor = NULL;
  REFUSED("rank is 9", rung_tensor_create, device, &deep, &tensor);
  REFUSED("no type 42", rung_tensor_create, device, &alien, &tensor);
  CHECK(rung_tensor_create(device, &huge, &tensor, &error) == RUNG_OVER_LIMIT);

  const uint8_t written[5] = {0x21, 0x43, 0x65, 0x87, 0x09};
  uint8_t read[5] = {0};
  OK(rung_tensor_create, device, &odd, &tensor);
  CHECK(rung_tensor_get_def(tensor)->type == RUNG_INT4 && rung_tensor_get_def(tensor)->dims[1] == 3);
  OK(rung_tensor_write, tensor, written, 5);
  OK(rung_tensor_read, tensor, read, 5);
  SAME(read, written);
  REFUSED("5 bytes, not 4", rung_tensor_write, tensor, written, 4);
  REFUSED("5 bytes, not 4", rung_tensor_read, tensor, read, 4);
  REFUSED("NULL", rung_tensor_read, tensor, NULL, 5);
  rung_tensor_free(tensor);
}

/* Quantizes with a constant scale, and then dequantizes that very tensor with a scale on the device. */
static void TestOperations(rung_device* device) {
  rung_operand operands[] = {{.def = kFloats},
                             {.def = {.type = RUNG_FLOAT32}, .constant = &kScale},
                             {.def = {.type = RUNG_INT32}, .constant = &kZeroPoint}};
  rung_executable *quantize = NULL, *dequantize = NULL;
  const rung_attribute twice[] = {{"Tout", "qint8"}, {"Tout", "qint8"}};
  REFUSED(rung_operation_name(0), rung_compile_operation, device, "Quantise", operands, 3, NULL, 0,
          &quantize);
  REFUSED("Tout", rung_compile_operation, device, "UniformQuantize", operands, 3, kToInt8, 2, &quantize);
  REFUSED("twice", rung_compile_operation, device, "UniformQuantize", operands, 3, twice, 2, &quantize);
  REFUSED("inputs", rung_compile_operation, device, "UniformQuantize", operands, 2, kToInt8, 3, &quantize);
  OK(rung_compile_operation, device, "UniformQuantize", operands, 3, kToInt8, 3, &quantize);
  CHECK(rung_executable_port_count(quantize, RUNG_INPUT) == 1);

  const int8_t levels[4] = {-128, -1, 2, 7};
  int8_t quantized[4];
  const rung_input input = {kValues, sizeof kValues};
  const rung_output output = {quantized, sizeof quantized}, too_short = {quantized, 3};
  REFUSED("got 3 bytes", rung_executable_run, quantize, &input, 1, &too_short, 1);
  REFUSED("got 0", rung_executable_run, quantize, NULL, 0, &output, 1);
  REFUSED("network", rung_executable_resize, quantize, &kFloats, 1);
  OK(rung_executable_run, quantize, &input, 1, &output, 1);
  SAME(quantized, levels);

  rung_tensor *between = NULL, *scale = NULL, *result = NULL;
  OK(rung_executable_tensor, quantize, RUNG_OUTPUT, 0, &between);
  operands[0].tensor = between;
  operands[1].constant = NULL;
  OK(rung_compile_operation, device, "UniformDequantize", operands, 3, kToInt8, 2, &dequantize);
  rung_port port;
  OK(rung_executable_port, dequantize, RUNG_INPUT, 1, &port);
  CHECK(strcmp(port.name, "scales") == 0 && port.def.rank == 0);
  REFUSED("no input 2", rung_executable_port, dequantize, RUNG_INPUT, 2, &port);
  REFUSED("no side 2", rung_executable_tensor, dequantize, 2, 0, &scale);
  OK(rung_executable_tensor, dequantize, RUNG_INPUT, 1, &scale);
  OK(rung_executable_tensor, dequantize, RUNG_OUTPUT, 0, &result);
  OK(rung_tensor_write, scale, &kScale, sizeof kScale);
  OK(rung_executable_replay, dequantize);

  /* Each handle outlives those that it came from. */
  rung_device_free(device);
  rung_executable_free(quantize);
  rung_executable_free(dequantize);
  const float expected[4] = {-64.5f, -1, 0.5f, 3};
  float values[4];
  OK(rung_tensor_read, result, values, sizeof values);
  SAME(values, expected);
  rung_tensor_free(between);
  rung_tensor_free(scale);
  rung_tensor_free(result);
}

static rung_value Vector(rung_network* network, int32_t first, int32_t second) {
  const rung_def def = {RUNG_INT32, 1, {2}};
  const int32_t numbers[2] = {first, second};
  rung_value value = 0;
  OK(rung_network_constant, network, &def, numbers, sizeof numbers, &value);
  return value;
}

/* Each kind of layer gives the type and dimensions that its name promises. */
static void TestLayers(void) {
  rung_network* network = NULL;
  OK(rung_network_create, &network);
  const rung_def matrix = {RUNG_FLOAT32, 2, {2, 3}}, scalar = {.type = RUNG_FLOAT32};
  const rung_def bytes = {RUNG_INT8, 2, {2, 3}}, coordinates = {RUNG_INT32, 2, {5, 1}};
  rung_value x = 0, q = 0, at = 0, half = 0, value = 0;
  OK(rung_network_input, network, "x", &matrix, &x);
  OK(rung_network_input, network, "q", &bytes, &q);
  OK(rung_network_input, network, "at", &coordinates, &at);
  OK(rung_network_constant, network, &scalar, &kScale, sizeof kScale, &half);
  const rung_value swap = Vector(network, 1, 0), ones = Vector(network, 1, 1), dims = Vector(network, 6, 1);
  const struct {
    const char* kind;
    size_t count;
    rung_value inputs[4];
    rung_attribute attribute;
    rung_def expected;
  } cases[] = {
      {"Greater", 2, {x, half}, {0}, {RUNG_UINT8, 2, {2, 3}}},
      {"Shape", 1, {x}, {0}, {RUNG_INT32, 1, {2}}},
      {"Reshape", 2, {x, dims}, {0}, {RUNG_FLOAT32, 2, {6, 1}}},
      {"BroadcastTo", 2, {half, dims}, {0}, {RUNG_FLOAT32, 2, {6, 1}}},
      {"Fill", 2, {dims, half}, {0}, {RUNG_FLOAT32, 2, {6, 1}}},
      {"Transpose", 2, {x, swap}, {0}, {RUNG_FLOAT32, 2, {3, 2}}},
      {"Slice", 4, {x, swap, ones, ones}, {0}, {RUNG_FLOAT32, 2, {1, 1}}},
      {"Pad", 4, {x, swap, dims, half}, {0}, {RUNG_FLOAT32, 2, {9, 4}}},
      {"Concat", 3, {x, x, x}, {"axis", "1"}, {RUNG_FLOAT32, 2, {2, 9}}},
      {"Gather", 2, {x, at}, {"axis", "1"}, {RUNG_FLOAT32, 2, {2, 5}}},
      {"Cast", 1, {x}, {"type", "int32"}, {RUNG_INT32, 2, {2, 3}}},
      {"Quantize", 1, {x}, {"scale", "2"}, {RUNG_INT8, 2, {2, 3}}},
      {"Dequantize", 1, {q}, {"scale", "2"}, {RUNG_FLOAT32, 2, {2, 3}}},
  };
  for (size_t i = 0; i < COUNT(cases); ++i) {
    rung_def def;
    OK(rung_network_layer, network, cases[i].kind, cases[i].inputs, cases[i].count, &cases[i].attribute,
       cases[i].attribute.name != NULL, &value);
    OK(rung_network_value_def, network, value, &def);
    Check(memcmp(&def, &cases[i].expected, sizeof def) == 0, cases[i].kind, __LINE__);
  }

  const rung_value unsettled[] = {x, at}, missing[] = {x, 1000};
  REFUSED("constant vector", rung_network_layer, network, "Transpose", unsettled, 2, NULL, 0, &value);
  REFUSED("no value 1000", rung_network_layer, network, "Add", missing, 2, NULL, 0, &value);
  REFUSED("inputs", rung_network_layer, network, "Add", &x, 1, NULL, 0, &value);
  REFUSED("Concat", rung_network_layer, network, "Concat", NULL, 0, NULL, 0, &value);
  REFUSED("scale", rung_network_layer, network, "Quantize", &x, 1, NULL, 0, &value);
  REFUSED("no attributes", rung_network_layer, network, "Abs", &x, 1, kToInt8, 1, &value);
  REFUSED("Frobnicate", rung_network_layer, network, "Frobnicate", &x, 1, NULL, 0, &value);
  REFUSED("no value -1", rung_network_output, network, "y", value);
  rung_network_free(network);
}

/* FakeQuant(x - 0.5), for a length that is chosen later. */
static void TestNetwork(rung_device* device) {
  const rung_def any_length = {RUNG_FLOAT32, 1, {RUNG_UNKNOWN}}, scalar = {.type = RUNG_FLOAT32};
  const rung_attribute range[] = {{"min", "-2"}, {"max", "2"}, {"scale", "0.5"}};
  rung_network* network = NULL;
  rung_value operands[2], y = 0;
  OK(rung_network_create, &network);
  OK(rung_network_input, network, "x", &any_length, &operands[0]);
  OK(rung_network_constant, network, &scalar, &kScale, sizeof kScale, &operands[1]);
  OK(rung_network_layer, network, "Sub", operands, 2, NULL, 0, &operands[0]);
  OK(rung_network_layer, network, "QuantizeAndDequantize", operands, 1, range, 3, &y);
  OK(rung_network_output, network, "y", y);
  rung_executable* executable = NULL;
  OK(rung_compile_network, device, network, &executable);
  rung_network_free(network);

  rung_port port;
  rung_tensor* tensor = NULL;
  const rung_def integers = {RUNG_INT32, 1, {4}};
  OK(rung_executable_port, executable, RUNG_OUTPUT, 0, &port);
  CHECK(strcmp(port.name, "y") == 0 && port.def.dims[0] == RUNG_UNKNOWN);
  REFUSED("unknown dimensions", rung_executable_replay, executable);
  REFUSED("unknown dimensions", rung_executable_tensor, executable, RUNG_INPUT, 0, &tensor);
  REFUSED("int32", rung_executable_resize, executable, &integers, 1);
  OK(rung_executable_resize, executable, &kFloats, 1);
  OK(rung_executable_port, executable, RUNG_OUTPUT, 0, &port);
  CHECK(port.def.dims[0] == 4);

  const float expected[4] = {-2, -1.5f, 0, 2};
  float values[4];
  const rung_input input = {kValues, sizeof kValues};
  const rung_output output = {values, sizeof values};
  OK(rung_executable_run, executable, &input, 1, &output, 1);
  SAME(values, expected);
  rung_executable_free(executable);
}

/* The Python package's tests run sound models through the same call. */
static void TestUnsoundModels(rung_device* device) {
  const uint32_t zeros[16] = {0};
  rung_executable* model = NULL;
  REFUSED("tflite", rung_compile_model, device, zeros, sizeof zeros, 0, &model);
  REFUSED("0 bytes", rung_compile_model, device, NULL, 0, 0, &model);
  REFUSED("tflite", rung_compile_model, device, (const char*)zeros + 1, 32, 0, &model);
  REFUSED("flags", rung_compile_model, device, zeros, sizeof zeros, 2, &model);
}

static void TestNullPointers(rung_device* device) {
  rung_tensor* tensor = NULL;
  rung_executable* executable = NULL;
  rung_value value = 0;
  REFUSED("NULL", rung_list_devices, NULL, NULL, 0, NULL);
  REFUSED("NULL", rung_device_open, NULL, NULL);
  REFUSED("NULL", rung_tensor_create, NULL, &kFloats, &tensor);
  REFUSED("NULL", rung_tensor_create, device, NULL, &tensor);
  REFUSED("NULL", rung_tensor_write, NULL, kValues, sizeof kValues);
  REFUSED("NULL", rung_executable_run, NULL, NULL, 0, NULL, 0);
  REFUSED("NULL", rung_executable_replay, NULL);
  REFUSED("NULL", rung_compile_operation, device, NULL, NULL, 0, NULL, 0, &executable);
  REFUSED("NULL", rung_compile_operation, device, "UniformQuantize", NULL, 3, NULL, 0, &executable);
  REFUSED("NULL", rung_compile_network, device, NULL, &executable);
  REFUSED("NULL", rung_compile_model, device, NULL, 64, 0, &executable);
  REFUSED("NULL", rung_network_input, NULL, "x", &kFloats, &value);
  CHECK(rung_executable_port_count(NULL, RUNG_INPUT) == 0 && rung_operation_name(SIZE_MAX) == NULL);
  rung_device_free(NULL);
  rung_tensor_free(NULL);
  rung_network_free(NULL);
  rung_executable_free(NULL);
}

static void TestOutOfMemory(void) {
  enum { kLength = 64 << 20 };
  char* name = calloc(kLength + 1, 1);
  CHECK(name != NULL);
  memset(name, 'x', kLength);
  rung_network* network = NULL;
  rung_value value = 0;
  OK(rung_network_create, &network);
  const struct rlimit limit = {kLength, kLength};
  CHECK(setrlimit(RLIMIT_AS, &limit) == 0);
  CHECK(rung_network_input(network, name, &kFloats, &value, &error) == RUNG_OVER_LIMIT);
  CHECK(strstr(error.message, "out of memory") != NULL);
  rung_network_free(network);
  free(name);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  if (strcmp(argv[1], "memory") == 0) {
    TestOutOfMemory();
    return 0;
  }
  TestLayers();
  rung_device* device = Open(argv[1]);
  TestDevices(argv[1], device);
  TestTensors(device);
  TestNetwork(device);
  TestUnsoundModels(device);
  TestNullPointers(device);
  TestOperations(device);
  return 0;
}
