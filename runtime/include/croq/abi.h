/* The C ABI of the libraries that `croq build --emit shared` makes. It is plain C99.
 *
 * A library exports `croq_library`, which lists its kernels with a generic entry point each, and a
 * typed function `croq_run_<kernel>` for each, declared in the header written beside it. Every
 * tensor is dense, row-major, in the memory of the target device and used in place. The library
 * runs in the calling thread's CUDA context, or in the primary context of device 0 if it has none.
 * `croq_library_v2` lists the same kernels with their parameters as data, and takes strides.
 */
#ifndef CROQ_ABI_H_
#define CROQ_ABI_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CROQ_ABI_VERSION 1
#define CROQ_MAX_RANK 8
#define CROQ_ERROR_BYTES 512

/* Types narrower than a byte take one byte an element, in its low bits. */
typedef enum croq_type {
  /* clang-format off */
  CROQ_BOOL,
  CROQ_S2, CROQ_S4, CROQ_S6, CROQ_S8, CROQ_S16, CROQ_S32, CROQ_S64,
  CROQ_BIN1, CROQ_U1, CROQ_U2, CROQ_U4, CROQ_U6, CROQ_U8, CROQ_U16, CROQ_U32, CROQ_U64,
  CROQ_F4_E2M1, CROQ_F6_E2M3, CROQ_F6_E3M2, CROQ_F8_E4M3, CROQ_F8_E5M2, CROQ_F8_UE4M3,
  CROQ_F8_UE8M0, CROQ_F16, CROQ_BF16, CROQ_TF32, CROQ_F32, CROQ_F64
  /* clang-format on */
} croq_type;

typedef enum croq_status {
  CROQ_OK,
  /* An argument or a shape broke a check. */
  CROQ_REJECTED,
  /* There is no driver or no device that can run this library. */
  CROQ_NO_DEVICE,
  /* The driver reported an error, or the allocator gave no memory. */
  CROQ_FAILED
} croq_status;

typedef struct croq_tensor {
  void* data;
  /* A `croq_type`. */
  int32_t type;
  int32_t rank;
  int64_t shape[CROQ_MAX_RANK];
} croq_tensor;

/* An argument or a result: whichever member suits it. Scalars of every float type use `real`. */
typedef union croq_value {
  croq_tensor tensor;
  int64_t integer;
  double real;
  void* stream;
} croq_value;

/* Return only when the device has finished. Otherwise work may still be queued on the stream. */
#define CROQ_WAIT 1u

/* One call's surroundings. Set `abi_version`; zero is a good value for the rest. */
typedef struct croq_context {
  uint32_t abi_version;
  uint32_t flags;
  /* For launches that name no stream. A call is one piece of work on it: the streams that the
   * kernel names start after what it holds, and it waits for them. If it is null and the kernel
   * names a stream for all its work, the first that it names takes its place. */
  void* stream;
  /* Device memory for the kernel's own buffers, aligned to 256 bytes, or null on failure. All but
   * a returned one are released before the call ends, in the order of `stream` unless `CROQ_WAIT`
   * is set. Without these two, the driver's stream-ordered allocator is used, and `free_result`
   * frees a returned one. */
  void* (*allocate)(void* user, size_t bytes);
  void (*release)(void* user, void* data);
  void* user;
  /* After a failure, one line that says what went wrong and where in the `.co` file. */
  char error[CROQ_ERROR_BYTES];
} croq_context;

typedef struct croq_kernel {
  const char* name;
  /* As the kernel declares itself, such as `void add(f32 [N] x, s32 count)`. */
  const char* signature;
  int32_t argument_count;
  /* Takes one argument for each parameter and gives a `croq_status`. A returned tensor is either
   * one of the arguments or the caller's to free. `result` may be null if nothing is returned. */
  int32_t (*call)(croq_context* context, const croq_value* arguments, croq_value* result);
} croq_kernel;

typedef struct croq_library_info {
  uint32_t abi_version;
  /* Such as "cuda" and "sm_90a". */
  const char* backend;
  const char* arch;
  int32_t kernel_count;
  const croq_kernel* kernels;
  void (*free_result)(void* data);
} croq_library_info;

const croq_library_info* croq_library(void);

/* Version 2 is an addition: a `croq_context` still says `CROQ_ABI_VERSION`. */

typedef enum croq_kind { CROQ_NOTHING, CROQ_TENSOR, CROQ_SCALAR, CROQ_STREAM } croq_kind;

/* A parameter, or what a kernel returns. */
typedef struct croq_parameter {
  const char* name;
  /* A `croq_kind` and a `croq_type`. */
  int32_t kind;
  int32_t type;
  int32_t rank;
  /* Whether the kernel may write the tensor. */
  int32_t is_written;
  /* As declared, such as "64", "N" or "B + 1". Null for a result. */
  const char* extents[CROQ_MAX_RANK];
} croq_parameter;

typedef struct croq_call_options {
  /* For each argument, the strides of its axes in elements, or null if it is dense or no tensor.
   * The kernel works on a dense copy of a tensor that is not dense, which is copied back if it is
   * written. The copies are queued on the context's stream. */
  const int64_t* const* strides;
  /* If set, it is called in place of the context's `allocate`, and is told the type and shape. */
  void* (*allocate)(void* user, const croq_tensor* tensor);
} croq_call_options;

typedef struct croq_kernel_v2 {
  const char* name;
  int32_t parameter_count;
  const croq_parameter* parameters;
  croq_parameter result;
  /* As `croq_kernel.call`. `options` and its `strides` may be null. */
  int32_t (*call)(croq_context* context, const croq_call_options* options,
                  const croq_value* arguments, croq_value* result);
} croq_kernel_v2;

/* The kernels of `croq_library()`, in the same order. A library from Croq 0.1 may lack it. */
const croq_kernel_v2* croq_library_v2(void);

#ifdef __cplusplus
}
#endif

#endif /* CROQ_ABI_H_ */
