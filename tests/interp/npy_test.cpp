#include "interp/npy.h"

#include <gmock/gmock.h>

#include "support/error.h"

namespace croq::interp {
namespace {

using namespace std::string_literals;
using ir::Type;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string file_of(const std::string& type, const std::string& order, const std::string& shape,
                    const std::string& elements) {
  const std::string header =
      "{'descr': '" + type + "', 'fortran_order': " + order + ", 'shape': (" + shape + "), }\n";
  return "\x93NUMPY\x01\x00"s + static_cast<char>(header.size()) + '\0' + header + elements;
}

std::vector<double> values_of(const Tensor& tensor) {
  std::vector<double> values(tensor.size());
  for (size_t at = 0; at < values.size(); ++at) {
    values[at] = ir::is_float(tensor.type) ? tensor.at(at).real : tensor.at(at).integer;
  }
  return values;
}

TEST(Npy, ReadsBigEndianFortranOrder) {
  const Tensor tensor =
      parse_npy(file_of(">i2", "True", "2, 3", "\0\1\0\4\0\2\0\5\0\3\1\0"s), "a.npy");
  EXPECT_THAT(tensor.shape, ElementsAre(2, 3));
  EXPECT_THAT(values_of(tensor), ElementsAre(1, 2, 3, 4, 5, 256));
}

TEST(Npy, WritesWhatNumpyWrites) {
  std::string header = "{'descr': '<f2', 'fortran_order': False, 'shape': (1,), }";
  header.resize(117, ' ');
  EXPECT_EQ(to_npy(parse_npy(file_of("<f2", "False", "1,", "\0\x3C"s), "a.npy")),
            "\x93NUMPY\x01\x00\x76\x00"s + header + "\n\0\x3C"s);
}

TEST(Npy, CarriesNarrowFloatsAsValuesOrCodes) {
  for (const std::string type : {"<u2", "<i2", "<V2"}) {
    const Tensor codes = parse_npy(file_of(type, "False", "1,", "\xC0\xBF"), "a.npy");
    const Tensor tensor = as_type(codes, Type::BF16, "it");
    EXPECT_THAT(values_of(tensor), ElementsAre(-1.5));
    const Tensor written = parse_npy(to_npy(tensor), "b.npy");
    EXPECT_EQ(written.type, Type::F32);
    EXPECT_THAT(values_of(as_type(written, Type::F8E4M3, "it")), ElementsAre(-1.5));
  }
}

TEST(Npy, SaysWhichTypeItExpected) {
  const Tensor bytes = parse_npy(file_of("|i1", "False", "1,", "\x09"), "a.npy");
  EXPECT_THAT([&] { as_type(bytes, Type::F32, "it"); },
              ThrowsMessage<UsageError>(HasSubstr("it holds int8; expected float32")));
  EXPECT_THAT([&] { as_type(bytes, Type::S4, "it"); },
              ThrowsMessage<UsageError>(HasSubstr("from -8 to 7")));
  EXPECT_THAT(values_of(as_type(bytes, Type::S6, "it")), ElementsAre(9));
}

TEST(Npy, RefusesDamagedFiles) {
  const std::string good = file_of("<f4", "False", "1, 1", "abcd");
  for (size_t size = 0; size < good.size(); ++size) {
    EXPECT_THROW(parse_npy(good.substr(0, size), "a.npy"), UsageError) << size;
  }
  for (const std::string& bad :
       {file_of("<c8", "False", "", "12345678"), file_of("|O", "False", "", ""),
        file_of("<f4", "Maybe", "1,", "abcd"), file_of("<f4", "False", "-1,", "abcd"),
        file_of("<f4", "False", "4611686018427387904, 4", "")}) {
    EXPECT_THROW(parse_npy(bad, "a.npy"), UsageError) << bad;
  }
}

}  // namespace
}  // namespace croq::interp
