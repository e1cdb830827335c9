#pragma once

// What the C++ of a `.co` file may rely on without including it.

#if defined(__HIPCC__)
#define __CHOREO_TARGET_AMDGPU__ 1
#elif defined(__CUDACC__) || defined(CROQ_RUN)
#define __CHOREO_TARGET_CUTE__ 1
#define __USE_CUDA_TYPE__ 1
#endif

// First, because it decides which library functions device code may call.
#include "platform.h"
// The rest, in any order.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <chrono>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <functional>
#include <future>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <queue>
#include <random>
#include <sstream>
#include <string>
#include <thread>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "../choreo.h"

using namespace choreo;
