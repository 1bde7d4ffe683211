#include <rung/cli/npy.h>

#include <rung/gpu/atomic_file.h>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

namespace rung::cli {
namespace {

constexpr absl::string_view kMagic = "\x93NUMPY";
constexpr uint32_t kLongestHeader = 1 << 16;

constexpr std::pair<absl::string_view, DataType> kTypeCodes[] = {
    {"f4", DataType::kFloat32}, {"f2", DataType::kFloat16}, {"i4", DataType::kInt32},
    {"i2", DataType::kInt16},   {"i1", DataType::kInt8},    {"u1", DataType::kUint8}};

struct Header {
  TensorDef def;
  // As the file has them; for int64 they are not the def's.
  Shape shape;
  int element_bytes = 0;
  bool big_endian = false;
  bool fortran_order = false;
};

// What follows `key` in the header's dictionary.
absl::StatusOr<absl::string_view> After(absl::string_view dictionary, absl::string_view key) {
  const std::string label = absl::StrCat("'", key, "':");
  const size_t at = dictionary.find(label);
  if (at == absl::string_view::npos) return Invalid("its header has no '", key, "'");
  return dictionary.substr(at + label.size());
}

absl::Status UnsupportedType(absl::string_view code) {
  static constexpr std::pair<char, const char*> kKinds[] = {
      {'f', "float"}, {'i', "int"}, {'u', "uint"}, {'c', "complex"}};
  std::string name = code == "b1"  ? "bool"
                     : code == "O" ? "object"
                                   : absl::StrCat("'", absl::CEscape(code.substr(0, 16)), "'");
  for (const auto& [letter, kind] : kKinds) {
    if (int size = 0; !code.empty() && code[0] == letter && absl::SimpleAtoi(code.substr(1), &size))
      name = absl::StrCat(kind, int64_t{8} * size);
  }
  const char* cure = name.starts_with("int") || name.starts_with("uint") ? "int32" : "float32";
  return Invalid("it holds ", name, ", which rung does not take; convert it, as with array.astype(numpy.",
                 cure, ")");
}

absl::Status ParseType(absl::string_view text, Int64 int64, Header& header) {
  // TensorFlow's quantized types are records of one field, such as [('qint8', '|i1')].
  const bool is_record = absl::ConsumePrefix(&text, "[('q");
  if (is_record) text.remove_prefix(std::min(text.size(), text.find(',') + 1));
  const size_t end = text.find('\'', 1);
  if (!absl::StartsWith(text, "'") || end == absl::string_view::npos ||
      (is_record && !absl::StartsWith(text.substr(end), "')]"))) {
    return Invalid("it holds records, which rung does not take; save one numeric field");
  }
  absl::string_view code = text.substr(1, end - 1);
  header.big_endian = absl::StartsWith(code, ">");
  code.remove_prefix(std::min(code.size(), code.find_first_not_of("<>|=")));
  if (code == "i8" && int64 == Int64::kAsPairs) {
    header.def.type = DataType::kInt32;
    header.element_bytes = sizeof(int64_t);
    return absl::OkStatus();
  }
  for (const auto& [known, type] : kTypeCodes) {
    header.def.type = type;
    header.element_bytes = BitsOf(type) / 8;
    if (code == known) return absl::OkStatus();
  }
  return UnsupportedType(code);
}

absl::StatusOr<Shape> ParseShape(absl::string_view text) {
  const size_t end = text.find(')');
  if (!absl::StartsWith(text, "(") || end == absl::string_view::npos)
    return Invalid("its shape is not a tuple");
  std::vector<int64_t> dims;
  for (const absl::string_view dim : absl::StrSplit(text.substr(1, end - 1), ',', absl::SkipEmpty())) {
    // Python 2 wrote an L after long integers.
    if (!absl::SimpleAtoi(absl::StripSuffix(dim, "L"), &dims.emplace_back()))
      return Invalid("its shape has a bad dimension");
  }
  return Shape::Create(dims);
}

absl::StatusOr<Header> ParseDictionary(std::string text, Int64 int64) {
  std::erase_if(text, absl::ascii_isspace);
  std::replace(text.begin(), text.end(), '"', '\'');
  Header header;
  RUNG_ASSIGN_OR_RETURN(const absl::string_view type, After(text, "descr"));
  RUNG_RETURN_IF_ERROR(ParseType(type, int64, header));
  RUNG_ASSIGN_OR_RETURN(const absl::string_view order, After(text, "fortran_order"));
  header.fortran_order = absl::StartsWith(order, "True");
  if (!header.fortran_order && !absl::StartsWith(order, "False"))
    return Invalid("its fortran_order is neither True nor False");
  RUNG_ASSIGN_OR_RETURN(const absl::string_view shape, After(text, "shape"));
  RUNG_ASSIGN_OR_RETURN(header.shape, ParseShape(shape));
  std::vector<int64_t> dims(header.shape.dims().begin(), header.shape.dims().end());
  if (header.element_bytes == sizeof(int64_t)) dims.push_back(2);
  RUNG_ASSIGN_OR_RETURN(header.def.shape, Shape::Create(dims));
  return header;
}

absl::StatusOr<Header> ReadHeader(std::istream& in, Int64 int64) {
  std::string start(kMagic.size() + 2, '\0');
  in.read(start.data(), std::ssize(start));
  if (start.starts_with("PK")) return Invalid("it is a .npz archive; save one array with numpy.save");
  const absl::Status truncated = Invalid("it is truncated within its header");
  if (!absl::StartsWith(kMagic, start.substr(0, std::min<size_t>(in.gcount(), kMagic.size()))))
    return Invalid("it is not a .npy file");
  if (!in) return truncated;
  const int version = static_cast<unsigned char>(start[kMagic.size()]);
  if (version < 1 || version > 3) return Invalid("it has format version ", version, "; rung reads 1 to 3");
  uint32_t length = 0;
  in.read(reinterpret_cast<char*>(&length), version == 1 ? 2 : 4);
  if (length > kLongestHeader)
    return Invalid("its header of ", length, " bytes is over the limit of ", kLongestHeader);
  std::string dictionary(length, '\0');
  if (!in.read(dictionary.data(), length)) return truncated;
  return ParseDictionary(std::move(dictionary), int64);
}

// INT64_MAX for a pipe.
int64_t BytesLeft(std::istream& in) {
  const std::streampos here = in.tellg();
  if (here < 0) return INT64_MAX;
  const int64_t left = in.seekg(0, std::ios::end).tellg() - here;
  in.seekg(here);
  return left;
}

absl::StatusOr<HostTensor> ToRowMajor(const HostTensor& column_major, const Shape& shape, int size) {
  RUNG_ASSIGN_OR_RETURN(HostTensor result, HostTensor::Zeros(column_major.def()));
  std::vector<int64_t> strides(shape.rank());
  for (int axis = 0; axis < shape.rank(); ++axis) strides[axis] = shape.SplitAt(axis).inner * size;
  std::vector<int64_t> index(shape.rank());
  const std::span<const std::byte> source = column_major.bytes();
  std::byte* target = result.bytes().data();
  for (size_t from = 0, to = 0; from < source.size(); from += size) {
    std::memcpy(target + to, &source[from], size);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      to += strides[axis];
      if (++index[axis] < shape[axis]) break;
      to -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return result;
}

}  // namespace

absl::StatusOr<HostTensor> ReadNpy(std::istream& in, Int64 int64) {
  RUNG_ASSIGN_OR_RETURN(const Header header, ReadHeader(in, int64));
  const auto truncated = [&](int64_t present) {
    return Invalid("it is truncated: ", header.def.ToString(), " needs ", header.def.bytes(),
                   " bytes, and it has ", present);
  };
  if (const int64_t left = BytesLeft(in); left < header.def.bytes()) return truncated(left);
  RUNG_ASSIGN_OR_RETURN(HostTensor tensor, HostTensor::Zeros(header.def));
  const std::span<std::byte> bytes = tensor.bytes();
  if (!in.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) return truncated(in.gcount());
  const int size = header.element_bytes;
  if (header.big_endian) {
    for (auto element = bytes.begin(); element != bytes.end(); element += size)
      std::reverse(element, element + size);
  }
  return header.fortran_order ? ToRowMajor(tensor, header.shape, size) : tensor;
}

absl::StatusOr<HostTensor> ReadNpyFile(const std::string& path, Int64 int64) {
  const std::string failure = "cannot read " + path;
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored))
    return absl::ErrnoToStatus(EISDIR, failure);
  std::ifstream file(path, std::ios::binary);
  if (!file) return absl::ErrnoToStatus(errno, failure);
  absl::StatusOr<HostTensor> tensor = ReadNpy(file, int64);
  RUNG_RETURN_IF_ERROR(WithContext(failure, tensor.status()));
  return tensor;
}

absl::Status WriteNpyFile(const std::string& path, const HostTensor& tensor, Int64 int64) {
  RUNG_ASSIGN_OR_RETURN(const HostTensor stored,
                        tensor.type() == DataType::kInt4 ? tensor.WithIntegerType(DataType::kInt8) : tensor);
  const auto* code = std::find_if(std::begin(kTypeCodes), std::end(kTypeCodes),
                                  [&](auto& c) { return c.second == stored.type(); });
  const bool is_int64 = int64 == Int64::kAsPairs;
  const std::span<const int64_t> dims = stored.shape().dims().first(stored.shape().rank() - is_int64);
  std::string dictionary =
      absl::StrCat("{'descr': '", BitsOf(stored.type()) == 8 ? "|" : "<", is_int64 ? "i8" : code->first,
                   "', 'fortran_order': False, 'shape': (", absl::StrJoin(dims, ", "),
                   dims.size() == 1 ? "," : "", "), }");
  // The data starts at a multiple of 64 bytes.
  const int prefix = kMagic.size() + 4;
  dictionary.resize(RoundUp(prefix + std::ssize(dictionary) + 1, 64) - prefix, ' ');
  dictionary.back() = '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(dictionary.size()),
                                          static_cast<char>(dictionary.size() >> 8)};
  const absl::string_view data(reinterpret_cast<const char*>(stored.bytes().data()), stored.bytes().size());
  return WriteFileAtomically(path, {kMagic, version_and_length, dictionary, data});
}

}  // namespace rung::cli
