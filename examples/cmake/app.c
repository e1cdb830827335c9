#include <stdio.h>

#include "scale.h"

int main(void) {
  float values[3] = {1, 2, 3};
  const croq_tensor x = {.data = values, .type = CROQ_F32, .rank = 1, .shape = {3}};
  croq_context context = {.abi_version = CROQ_ABI_VERSION, .flags = CROQ_WAIT};
  if (croq_run_scale(&context, x, 2.5) != CROQ_OK) {
    fprintf(stderr, "%s\n", context.error);
    return 1;
  }
  printf("%g %g %g\n", values[0], values[1], values[2]);
  return values[2] == 7.5F ? 0 : 1;
}
