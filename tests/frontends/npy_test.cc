#include <rung/cli/npy.h>

#include <random>
#include <sstream>

#include "../support/device_test.h"

namespace rung::test {
namespace {

std::string File(const std::string& dictionary, const std::string& data) {
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(dictionary.size()) + '\0' + dictionary +
         data;
}

absl::StatusOr<HostTensor> Read(const std::string& bytes) {
  std::istringstream in(bytes);
  return cli::ReadNpy(in);
}

const std::string kPlain =
    File("{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }\n", "\x01\x02\x03\x04");

TEST(Npy, ReadsHeadersAsOtherWritersSpellThem) {
  const HostTensor expected = Ints({0x0201, 0x0403}, DataType::kInt16);
  EXPECT_TRUE(SameBits(expected, Must(Read(kPlain))));
  for (const char* dictionary :
       {R"({"shape":(2L,),"fortran_order":True,"descr":"=i2"})",
        "{'descr': [('qint16', '<i2')], 'fortran_order': False, 'shape': ( 2 , )}"}) {
    EXPECT_TRUE(SameBits(expected, Must(Read(File(dictionary, "\x01\x02\x03\x04"))))) << dictionary;
  }
}

TEST(Npy, RefusesEveryTruncation) {
  for (size_t size = 0; size < kPlain.size(); ++size)
    EXPECT_TRUE(FailsWith(Read(kPlain.substr(0, size)), "truncated")) << size;
}

TEST(Npy, NamesWhatIsWrong) {
  const auto with = [](const std::string& type, const std::string& shape) {
    return Read(File("{'descr': " + type + ", 'fortran_order': False, 'shape': " + shape + "}", "12345678"));
  };
  EXPECT_TRUE(
      FailsWith(with("'<f8'", "()"),
                "float64, which rung does not take; convert it, as with array.astype(numpy.float32)"));
  EXPECT_TRUE(FailsWith(with("'<i8'", "()"), "numpy.int32"));
  EXPECT_TRUE(FailsWith(with("[('a', '<f4'), ('b', '<f4')]", "()"), "records"));
  EXPECT_TRUE(FailsWith(with("'<f4'", "(1099511627776,)"), "truncated"));
  EXPECT_TRUE(FailsWith(with("'<f4'", "(-2,)"), "negative"));
  EXPECT_TRUE(FailsWith(with("'<f4'", "(1,1,1,1,1,1,1,1,1)"), "rank 9"));
  EXPECT_TRUE(FailsWith(Read("PK\x03\x04 and so on"), ".npz"));
  EXPECT_TRUE(FailsWith(Read("1.0,2.0\n"), "not a .npy file"));
}

TEST(Npy, AMutatedFileIsRefusedOrLiesWithinIt) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 20000; ++trial) {
    std::string bytes = kPlain;
    for (int i = 0; i <= trial % 3; ++i)
      bytes[random() % bytes.size()] =
          random() % 2 == 0 ? static_cast<char>(random()) : bytes[random() % bytes.size()];
    const absl::StatusOr<HostTensor> tensor = Read(bytes);
    ASSERT_TRUE(tensor.ok() ? tensor->bytes().size() < bytes.size() : !tensor.status().message().empty());
  }
}

}  // namespace
}  // namespace rung::test
