#pragma once

// The C++ side of a CroqTile program. It is source-compatible with Choreo's header of this name,
// and compiles as C++17 under `croq run`, nvcc, hipcc and plain C++ compilers.

#include "croq/checks.h"
#include "croq/sparse.h"
#include "croq/tensors.h"
#include "croq/testing.h"
#include "croq/types.h"
