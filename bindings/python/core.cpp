// exastep._core: the library's calls for Python. exastep/_core.pyi describes them.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "app/embed/solve.hpp"
#include "base/clock.hpp"
#include "base/signals.hpp"
#include "tools/import/flat_rows.hpp"

namespace exastep::python {
namespace {

namespace nb = nanobind;
using Array = nb::ndarray<nb::ro>;
using Code = nb::dlpack::dtype_code;

/// Messages quote file names, which need not be UTF-8.
nb::object python_text(const std::string& text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

NumberFormat number_format(nb::dlpack::dtype type) {
  using Kind = NumberFormat::Kind;
  for (const auto& [code, kind] : {std::pair{Code::Int, Kind::signed_whole},
                                   {Code::UInt, Kind::unsigned_whole},
                                   {Code::Bool, Kind::unsigned_whole},
                                   {Code::Float, Kind::real},
                                   {Code::Bfloat, Kind::bfloat}}) {
    if (static_cast<Code>(type.code) == code && type.lanes == 1) return {kind, type.bits / 8};
  }
  throw InputError("an array holds no real numbers of a known kind; convert it to float64");
}

embed::LentArray lent(const Array& array) {
  const int place = array.device_type();
  const bool on_gpu = place == nb::device::cuda::value || place == nb::device::cuda_managed::value;
  if (!on_gpu && place != nb::device::cpu::value && place != nb::device::cuda_host::value)
    throw InputError("an array lies on a device that is neither the host nor a CUDA GPU; copy it to one of those");
  embed::LentArray found{{static_cast<std::byte*>(const_cast<void*>(array.data())),
                          number_format(array.dtype()),
                          {},
                          on_gpu ? array.device_id() : -1},
                         {array.shape_ptr(), array.shape_ptr() + array.ndim()},
                         static_cast<Code>(array.dtype().code) == Code::Bool};
  for (std::size_t axis = 0; axis < std::min<std::size_t>(array.ndim(), 3); ++axis) {
    found.view.stride[axis] = array.stride(array.ndim() - 1 - axis);
  }
  return found;
}

template <class Framework>
nb::object exported(const std::shared_ptr<embed::KeptField>& field) {
  const embed::LentArray array = field->array();
  const ArrayView& view = array.view;
  const std::vector<std::size_t> extents(array.shape.begin(), array.shape.end());
  return nb::ndarray<Framework>(view.data, extents.size(), extents.data(), nb::cast(field), nullptr,
                                view.format.bytes == 8 ? nb::dtype<double>() : nb::dtype<float>(),
                                view.gpu < 0 ? nb::device::cpu::value : nb::device::cuda::value, std::max(view.gpu, 0))
      .cast();
}

/// Runs Python's signal handlers now and then, and keeps what one of them raises.
class SignalWatch {
 public:
  bool wants_stop() {
    constexpr double interval_seconds = 0.05;
    if (raised_ || seconds_now() < next_look_) return raised_.has_value();
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) raised_.emplace();
    next_look_ = seconds_now() + interval_seconds;
    return raised_.has_value();
  }

  void raise_if_any() {
    if (raised_) throw nb::python_error(std::move(*raised_));
  }

 private:
  double next_look_ = 0;
  std::optional<nb::python_error> raised_;
};

nb::tuple solve(embed::Request request, const std::vector<Array>& arrays,
                const std::optional<std::pair<int, std::string>>& communicator) {
  SignalWatch signals;
  request.wants_stop = [&] { return signals.wants_stop(); };
  embed::Answer answer;
  try {
    const nb::gil_scoped_release gil;
    const Communicator group = communicator ? adopt_foreign(communicator->first, communicator->second) : Communicator();
    group.agree([&] { std::ranges::transform(arrays, std::back_inserter(request.arrays), lent); });
    answer = embed::solve(group, request);
  } catch (const Interrupted&) {
    signals.raise_if_any();
    PyErr_SetString(PyExc_KeyboardInterrupt, "another rank was interrupted");
    throw nb::python_error();
  }
  signals.raise_if_any();
  return nb::make_tuple(answer.record, answer.shortfall ? python_text(*answer.shortfall) : nb::none(), answer.notes,
                        answer.fields);
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object errors = nb::module_::import_("exastep._errors");
    const nb::object kind = errors.attr(error.status() == Status::bad_input ? "InputError" : "RunError");
    PyErr_SetObject(kind.ptr(), python_text(error.what()).ptr());
  }
}

void define(nb::module_& module) {
  using embed::KeptField;
  using embed::Request;
  nb::set_leak_warnings(false);  // A notebook, or another library, may keep a field until the process ends.
  nb::register_exception_translator(translate);
  module.attr("version") = EXASTEP_VERSION;
  nb::class_<EffectiveOptions>(module, "EffectiveOptions")
      .def(nb::init<std::string, std::string, std::optional<double>, bool>(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg());
  nb::class_<Request>(module, "Request")
      .def(nb::init<>())
      .def_rw("file", &Request::file)
      .def_rw("tables", &Request::tables)
      .def_rw("array_files", &Request::array_files)
      .def_rw("effective", &Request::effective)
      .def_rw("labels", &Request::labels)
      .def_rw("spacing", &Request::spacing)
      .def_rw("backend", &Request::backend)
      .def_rw("transport", &Request::transport)
      .def_rw("precision", &Request::precision)
      .def_rw("depth", &Request::depth)
      .def_rw("devices", &Request::devices)
      .def_rw("outputs", &Request::outputs)
      .def_rw("command", &Request::command)
      .def_rw("keeps_fields", &Request::keeps_fields)
      .def_rw("stays_on_gpu", &Request::stays_on_gpu)
      .def_rw("gathers", &Request::gathers);
  nb::class_<KeptField>(module, "Field")
      .def("as_numpy", exported<nb::numpy>)
      .def("as_dlpack", exported<nb::array_api>)
      .def("ends",
           [](const KeptField& field) {
             const auto& [lo, hi] = field.box();
             return std::vector{std::pair(lo[2], hi[2]), std::pair(lo[1], hi[1]), std::pair(lo[0], hi[0])};
           })
      .def("picture", [](const KeptField& field) {
        const std::string png = field.picture();
        return nb::bytes(png.data(), png.size());
      });
  module.def("solve", solve, nb::arg(), nb::arg(), nb::arg().none());
  module.def("rows", flat_rows_json, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace
}  // namespace exastep::python

NB_MODULE(_core, module) { exastep::python::define(module); }  // NOLINT(readability-identifier-naming)
