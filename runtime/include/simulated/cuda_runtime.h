#pragma once

// The CUDA runtime where there is no GPU: for `croq run` and for the CPU target.

#include "language.h"
// The rest, in any order.
#include "devices.h"
#include "intrinsics.h"
#include "memory_calls.h"
#include "streams.h"
#include "vectors.h"

#if defined(CROQ_RUN) || defined(CROQ_CPU)
#include "threads.h"
#endif

#define CUDART_VERSION 13000
