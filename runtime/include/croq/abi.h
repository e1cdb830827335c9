/* The C ABI of the libraries that `croq build --emit shared` makes. It is plain C99.
 *
 * A library exports `croq_library`, which lists its kernels with a generic entry point each, and a
 * typed function `croq_run_<kernel>` for each, declared in the header written beside it. Every
 * tensor is dense, row-major, in the memory of the target device and used in place. The library
 * runs in the calling thread's CUDA context, or in the primary context of device 0 if it has none.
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

#ifdef __cplusplus
}
#endif

#endif /* CROQ_ABI_H_ */
