#include <rung/c/boundary.h>

#include <exception>
#include <new>

namespace rung::c {
namespace {

constexpr bool Agree(rung_type number, DataType type) { return number == static_cast<rung_type>(type); }
static_assert(Agree(RUNG_FLOAT32, DataType::kFloat32) && Agree(RUNG_FLOAT16, DataType::kFloat16) &&
              Agree(RUNG_INT32, DataType::kInt32) && Agree(RUNG_INT16, DataType::kInt16) &&
              Agree(RUNG_INT8, DataType::kInt8) && Agree(RUNG_UINT8, DataType::kUint8) &&
              Agree(RUNG_INT4, DataType::kInt4));
static_assert(RUNG_MAX_RANK == Shape::kMaxRank && RUNG_UNKNOWN == PartialShape::kUnknown);

rung_code StatusOf(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kOutOfRange:
      return RUNG_INVALID_ARGUMENT;
    case absl::StatusCode::kResourceExhausted:
      return RUNG_OVER_LIMIT;
    case absl::StatusCode::kUnavailable:
      return RUNG_UNAVAILABLE;
    default:
      return RUNG_FAILED;
  }
}

}  // namespace

rung_code Guard(rung_error* error, absl::FunctionRef<absl::Status()> body) noexcept {
  const auto fail = [error](rung_code status, absl::string_view message) {
    if (error != nullptr) CopyText(message, error->message);
    return status;
  };
  try {
    const absl::Status status = body();
    return status.ok() ? RUNG_OK : fail(StatusOf(status.code()), status.message());
  } catch (const std::bad_alloc&) {
    return fail(RUNG_OVER_LIMIT, "the host is out of memory");
  } catch (const std::exception& exception) {
    return fail(RUNG_FAILED, exception.what());
  } catch (...) {
    return fail(RUNG_FAILED, "a driver threw an exception");
  }
}

absl::StatusOr<PartialDef> PartialDefOf(const rung_def* def) {
  RUNG_REFUSE_NULL(def);
  if (def->type == RUNG_INT64) return Invalid("only a model's inputs and outputs can be int64");
  if (def->type < RUNG_FLOAT32 || def->type > RUNG_INT4) return Invalid("there is no type ", def->type);
  if (def->rank < 0 || def->rank > RUNG_MAX_RANK)
    return Invalid("the rank is ", def->rank, ", not from 0 to ", Shape::kMaxRank);
  return PartialDef{static_cast<DataType>(def->type), {def->dims, def->dims + def->rank}};
}

absl::StatusOr<TensorDef> DefOf(const rung_def* def) {
  RUNG_ASSIGN_OR_RETURN(const PartialDef partial, PartialDefOf(def));
  RUNG_ASSIGN_OR_RETURN(const Shape shape, Shape::Create(partial.dims));
  return TensorDef{partial.type, shape};
}

rung_def ToC(DataType type, std::span<const int64_t> dims) {
  rung_def def = {static_cast<rung_type>(type), static_cast<int32_t>(dims.size())};
  std::ranges::copy(dims, def.dims);
  return def;
}

absl::StatusOr<Attributes> AttributesOf(const rung_attribute* attributes, size_t count) {
  RUNG_ASSIGN_OR_RETURN(const auto given, ArrayOf("attributes", attributes, count));
  Attributes result;
  for (const rung_attribute& attribute : given) {
    RUNG_REFUSE_NULL(attribute.name);
    RUNG_REFUSE_NULL(attribute.value);
    if (!result.emplace(attribute.name, attribute.value).second)
      return Invalid("the attribute ", attribute.name, " is given twice");
  }
  return result;
}

}  // namespace rung::c

using namespace rung;
using namespace rung::c;

const char* rung_version() { return RUNG_VERSION; }

int64_t rung_def_bytes(const rung_def* def) {
  int64_t bytes = -1;
  Guard(nullptr, [&]() -> absl::Status {
    RUNG_REFUSE_NULL(def);
    const bool is_int64 = def->type == RUNG_INT64;
    rung_def stored = *def;
    if (is_int64) stored.type = RUNG_INT32;
    RUNG_ASSIGN_OR_RETURN(const TensorDef checked, DefOf(&stored));
    bytes = checked.bytes() * (is_int64 ? 2 : 1);
    return absl::OkStatus();
  });
  return bytes;
}
