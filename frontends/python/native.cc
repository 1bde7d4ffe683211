// The C API, for the package's own Python code. Arrays cross as plain bytes.

#include <rung/rung.h>

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <stdexcept>

namespace {

namespace nb = nanobind;

struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Calls a function of the C API while other Python threads run, and raises its error.
template <typename Function, typename... Arguments>
void Call(Function function, Arguments... arguments) {
  rung_error error;
  rung_code status = RUNG_OK;
  {
    const nb::gil_scoped_release release;
    status = function(arguments..., &error);
  }
  if (status == RUNG_OK) return;
  // A model's names may be any bytes.
  const nb::object text =
      nb::steal(PyUnicode_DecodeUTF8(error.message, std::strlen(error.message), "replace"));
  const char* message = nb::cast<const char*>(text);
  if (status == RUNG_INVALID_ARGUMENT) throw nb::value_error(message);
  throw Failure(message);
}

// C would read the text only up to a null character.
const char* TextOf(const std::string& text) {
  if (text.find('\0') != std::string::npos) throw nb::value_error("a string has a null character");
  return text.c_str();
}
const char* TextOf(const std::optional<std::string>& text) { return text ? TextOf(*text) : nullptr; }

// An object's memory, which stays in place as long as this does.
class View {
 public:
  View(nb::handle object, int flags) {
    if (PyObject_GetBuffer(object.ptr(), &buffer_, PyBUF_C_CONTIGUOUS | flags) != 0) throw nb::python_error();
  }
  View(View&& other) noexcept : buffer_(other.buffer_) { other.buffer_.obj = nullptr; }
  ~View() { PyBuffer_Release(&buffer_); }

  void* data() const { return buffer_.buf; }
  size_t bytes() const { return buffer_.len; }

 private:
  Py_buffer buffer_;
};

template <typename Array>
std::vector<Array> Borrow(const nb::list& objects, int flags, std::vector<View>& views) {
  std::vector<Array> arrays;
  for (const nb::handle object : objects) {
    const View& view = views.emplace_back(object, flags);
    arrays.push_back({view.data(), view.bytes()});
  }
  return arrays;
}

nb::tuple Describe(const rung_device_info& info) {
  return nb::make_tuple(nb::str(info.backend), nb::bytes(info.name), nb::bytes(info.driver),
                        info.is_software != 0);
}

struct Executable {
  explicit Executable(rung_executable* made) : handle(made, rung_executable_free) {}

  nb::list Ports(rung_side side) const {
    nb::list ports;
    for (size_t i = 0; i < rung_executable_port_count(handle.get(), side); ++i) {
      rung_port port;
      Call(rung_executable_port, handle.get(), side, i, &port);
      const std::vector<int64_t> dims(port.def.dims, port.def.dims + port.def.rank);
      ports.append(nb::make_tuple(nb::bytes(port.name), port.def.type, dims, port.scale, port.zero_point));
    }
    return ports;
  }

  void Run(const nb::list& input_objects, const nb::list& output_objects) const {
    std::vector<View> views;
    views.reserve(input_objects.size() + output_objects.size());
    const auto inputs = Borrow<rung_input>(input_objects, 0, views);
    const auto outputs = Borrow<rung_output>(output_objects, PyBUF_WRITABLE, views);
    Call(rung_executable_run, handle.get(), inputs.data(), inputs.size(), outputs.data(), outputs.size());
  }

  std::shared_ptr<rung_executable> handle;
};

// A type, dimensions, and the bytes of a constant or None.
using Operand = std::tuple<rung_type, std::vector<int64_t>, nb::object>;

struct Device {
  Device(const std::optional<std::string>& backend, int32_t index, const std::optional<std::string>& cache) {
    const rung_device_options options = {TextOf(backend), index, TextOf(cache)};
    rung_device* opened = nullptr;
    Call(rung_device_open, &options, &opened);
    handle.reset(opened, rung_device_free);
  }

  Executable CompileOperation(const std::string& name, const std::vector<Operand>& given,
                              const std::vector<std::pair<std::string, std::string>>& named) const {
    std::vector<View> views;
    std::vector<rung_operand> operands;
    for (const auto& [type, dims, constant] : given) {
      rung_operand& operand = operands.emplace_back();
      operand.def = {type, static_cast<int32_t>(dims.size())};
      // The C API refuses a higher rank.
      std::copy_n(dims.begin(), std::min<size_t>(dims.size(), RUNG_MAX_RANK), operand.def.dims);
      if (constant.is_none()) continue;
      const View& view = views.emplace_back(constant, 0);
      if (std::cmp_less(view.bytes(), rung_def_bytes(&operand.def)))
        throw nb::value_error("a constant is smaller than its shape");
      operand.constant = view.data();
    }
    std::vector<rung_attribute> attributes;
    attributes.reserve(named.size());
    for (const auto& [key, value] : named) attributes.push_back({TextOf(key), TextOf(value)});
    rung_executable* made = nullptr;
    Call(rung_compile_operation, handle.get(), TextOf(name), operands.data(), operands.size(),
         attributes.data(), attributes.size(), &made);
    return Executable(made);
  }

  Executable CompileModel(const nb::bytes& file, bool allow_inexact) const {
    rung_executable* made = nullptr;
    Call(rung_compile_model, handle.get(), file.data(), file.size(), allow_inexact ? RUNG_ALLOW_INEXACT : 0,
         &made);
    return Executable(made);
  }

  std::shared_ptr<rung_device> handle;
};

nb::list ListDevices(const std::optional<std::string>& backend) {
  size_t count = 0;
  Call(rung_list_devices, TextOf(backend), nullptr, size_t{0}, &count);
  std::vector<rung_device_info> infos(count);
  Call(rung_list_devices, TextOf(backend), infos.data(), infos.size(), &count);
  nb::list devices;
  for (size_t i = 0; i < std::min(count, infos.size()); ++i) devices.append(Describe(infos[i]));
  return devices;
}

nb::dict Operations() {
  nb::dict synopses;
  for (size_t i = 0; rung_operation_name(i) != nullptr; ++i)
    synopses[rung_operation_name(i)] = rung_operation_synopsis(i);
  return synopses;
}

}  // namespace

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  const nb::exception<Failure> error(module, "Error", PyExc_RuntimeError);
  module.def("version", rung_version);
  module.def("list_devices", ListDevices, nb::arg().none());
  module.def("operations", Operations);
  nb::class_<Executable>(module, "Executable").def("ports", &Executable::Ports).def("run", &Executable::Run);
  using Text = const std::optional<std::string>&;
  nb::class_<Device>(module, "Device")
      .def(nb::init<Text, int32_t, Text>(), nb::arg().none(), nb::arg(), nb::arg().none())
      .def("info", [](const Device& device) { return Describe(*rung_device_get_info(device.handle.get())); })
      .def("compile_operation", &Device::CompileOperation)
      .def("compile_model", &Device::CompileModel);
}
