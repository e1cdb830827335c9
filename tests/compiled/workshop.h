#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "support/system/files.h"
#include "tests/driver/invoke.h"

namespace croq::driver::testing {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using Words = std::vector<std::string>;

inline Words operator+(Words left, const Words& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

/// Reverses each 32 elements of `x` and scales them. It races without `SYNC`, and overruns if
/// `TILE` is over 128.
constexpr std::string_view kMirror = R"(#ifndef TILE
#define TILE 32
#endif
#define SYNC 1
__co__ void mirror(global f32 [N] x, global f32 [N] y) {
  assert(N % 256 == 0 && N <= 16777216, "whole tiles");
  parallel b by N / TILE : block {
    shared f32 [128] tile;
    parallel t by TILE : thread {
      tile.at(t) = x.at(b * TILE + t);
#if SYNC
      sync.barrier : block;
#endif
      y.at(b * TILE + t) = tile.at(t / 32 * 32 + 31 - t % 32) * 3.25f;
    }
  }
}
)";

/// A folder that holds `kMirror`.
class Workshop : public ::testing::Test {
 protected:
  Workshop() { write_file(kernel, kMirror); }

  static std::string read(const std::string& path) { return read_file(path, size_t{1} << 30); }
  static nlohmann::json json_of(const Words& words) {
    return nlohmann::json::parse(invoke(words + Words{"--format", "json"}).out);
  }

  TemporaryDirectory folder;
  const std::string kernel = folder / "mirror.co";
};

/// The same, for tests that run generated code: on a GPU if there is one, else on the CPU.
class DeviceWorkshop : public Workshop {
 protected:
  void SetUp() override {
    const nlohmann::json abilities = json_of({"doctor"}).at("abilities");
    const auto works = [&](const std::string& name) {
      return abilities.contains(name) && abilities[name].at("works").get<bool>();
    };
    for (const std::string backend : {"cuda", "cpu"}) {
      if (!works(backend + "-compiler") || !works(backend + "-device")) continue;
      target = {"-t", backend};
      return;
    }
    GTEST_SKIP() << "no backend has both a compiler and a device here";
  }

  /// Exports the kernel with one piece of text replaced.
  std::string edited_export(const std::string& name, std::string_view from, std::string_view to) {
    std::string source = invoke(Words{"export", kernel} + target).out;
    const size_t at = source.rfind(from);
    EXPECT_NE(at, std::string::npos) << from;
    write_file(folder / name, source.replace(at, from.size(), to));
    return folder / name;
  }

  Words target;
};

}  // namespace croq::driver::testing
