/* Fake-quantizes a tensor on the default device, from C. */

#include <rung/rung.h>

#include <stdio.h>

int main(void) {
  const float values[5] = {-3.0f, -0.3f, 0.1f, 0.4f, 7.0f};
  float result[5];
  const rung_operand operand = {.def = {RUNG_FLOAT32, 1, {5}}};
  const rung_attribute attributes[] = {{"min", "-1"}, {"max", "1"}, {"scale", "0.25"}};
  const rung_input input = {values, sizeof values};
  const rung_output output = {result, sizeof result};

  rung_device* device = NULL;
  rung_executable* operation = NULL;
  rung_error error;
  /* Open and compile once; run for each new input. */
  const int failed = rung_device_open(NULL, &device, &error) ||
                     rung_compile_operation(device, "QuantizeAndDequantize", &operand, 1, attributes, 3,
                                            &operation, &error) ||
                     rung_executable_run(operation, &input, 1, &output, 1, &error);
  if (failed) {
    fprintf(stderr, "%s\n", error.message);
  } else {
    printf("%s: ", rung_device_get_info(device)->name);
    for (int i = 0; i < 5; ++i) printf("%g ", result[i]);
    printf("\n");
  }
  rung_executable_free(operation);
  rung_device_free(device);
  return failed;
}
