#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "difftest/encoding.h"
#include "support/error.h"
#include "tests/difftest/fixture.h"

namespace croq::difftest {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<std::string> files_in(const TemporaryDirectory& folder) {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    paths.push_back(entry.path());
  }
  return paths;
}

TEST(Pack, KeepsEveryFieldAndAnyBytes) {
  Unit unit = fixture_unit("right");
  unit.path = "caf\xE9 \"quoted\".co";
  unit.language = {
      .defines = {"A=1"}, .target = ir::find_target("sm_80"), .dialect = ir::Dialect::Legacy};
  const TemporaryDirectory pack;
  write_pack(pack.path(), {&unit, 1});
  const std::vector<Unit> units = read_pack(pack.path());
  ASSERT_EQ(units.size(), 1);
  EXPECT_EQ(encode(units[0]), encode(unit));
  EXPECT_EQ(units[0].path, unit.path);
  EXPECT_EQ(units[0].language.target->name, "sm_80");
}

TEST(Pack, HoldsSeedsAndHashesInPlaceOfTensors) {
  const Case work = fixture_unit("right").compiled_kernels[0].cases[1];
  EXPECT_EQ(work.inputs[0].kind, Input::Kind::Seeded);
  EXPECT_EQ(work.inputs[0].bytes, "");
  EXPECT_EQ(work.outputs[0].values, "");
  EXPECT_EQ(work.outputs[0].hashes.size(), 2);
}

TEST(Pack, IsRefusedWhenAnyFileIsChangedCutOrMissing) {
  const TemporaryDirectory pack;
  write_pack(pack.path(), std::array{fixture_unit("right")});
  ASSERT_EQ(files_in(pack).size(), 2);
  for (const std::string& path : files_in(pack)) {
    const std::string intact = read_file(path, kMaxUnitBytes);
    std::string changed = intact;
    changed[path.ends_with(".json") ? intact.find("right") : intact.size() / 2] ^= 1;
    for (const std::string& damaged :
         {changed, intact.substr(0, intact.size() / 2), std::string()}) {
      write_file(path, damaged);
      EXPECT_THAT([&] { read_pack(pack.path()); }, ThrowsMessage<UsageError>(HasSubstr("damaged")));
    }
    std::filesystem::remove(path);
    EXPECT_THROW(read_pack(pack.path()), UsageError);
    write_file(path, intact);
  }
  EXPECT_EQ(read_pack(pack.path()).size(), 1);
}

TEST(Pack, IsRefusedWhenItsSizesOrIndicesDoNotFit) {
  const Unit intact = fixture_unit("right");
  const std::vector<void (*)(CompiledKernel&)> faults = {
      [](CompiledKernel& compiled) { compiled.library = 1; },
      [](CompiledKernel& compiled) { compiled.cases[0].inputs[0].shape[0] = -1; },
      [](CompiledKernel& compiled) { compiled.cases[0].inputs[0].shape = {INT64_MAX, 4}; },
      [](CompiledKernel& compiled) { compiled.cases[0].inputs[0].shape.resize(9, 1); },
      [](CompiledKernel& compiled) { compiled.cases[0].outputs[0].parameter = 1; },
      [](CompiledKernel& compiled) { compiled.cases[1].outputs[0].hashes.pop_back(); },
      [](CompiledKernel& compiled) { compiled.cases[1].outputs[0].hashes.clear(); },
      [](CompiledKernel& compiled) { compiled.cases[1].outputs[0].sampled = true; }};
  for (const auto fault : faults) {
    Unit unit = intact;
    fault(unit.compiled_kernels[0]);
    EXPECT_THAT([&] { decode_unit(encode(unit)); },
                ThrowsMessage<UsageError>(HasSubstr("not valid")));
  }
}

TEST(Pack, IsRefusedWhenNestedWithoutEnd) {
  constexpr size_t kDepth = 1'000'000;
  for (const char opening : {'\x81', '\x9F', '\x7F'})
    EXPECT_THROW(decode_unit(std::string(kDepth, opening)), UsageError);
  const TemporaryDirectory pack;
  write_file(pack / "pack.json", R"({"format": "croq-pack", "version": 1, "entries": )" +
                                     std::string(kDepth, '[') + std::string(kDepth, ']') + "}");
  EXPECT_THAT([&] { read_pack(pack.path()); }, ThrowsMessage<UsageError>(HasSubstr("damaged")));
}

TEST(Pack, IsRefusedInAnotherVersion) {
  const TemporaryDirectory pack;
  write_file(pack / "pack.json", R"({"format": "croq-pack", "version": 99})");
  EXPECT_THAT([&] { read_pack(pack.path()); }, ThrowsMessage<UsageError>(HasSubstr("version")));
}

TEST(Pack, ReplacesAPackAndNothingElse) {
  const TemporaryDirectory pack;
  write_pack(pack.path(), std::array{fixture_unit("right"), fixture_unit("wrong")});
  write_pack(pack.path(), std::array{fixture_unit("skips")});
  EXPECT_EQ(files_in(pack).size(), 2);

  const TemporaryDirectory other;
  write_file(other / "service.unit", "mine");
  EXPECT_THAT([&] { write_pack(other.path(), {}); },
              ThrowsMessage<UsageError>(HasSubstr("service.unit")));
  EXPECT_EQ(files_in(other).size(), 1);
}

}  // namespace
}  // namespace croq::difftest
