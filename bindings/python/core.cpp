// exastep._core: the library's calls for Python. exastep/_core.pyi describes them.
#include "bindings/python/shared.hpp"
#include "tools/import/flat_rows.hpp"

namespace exastep::python {
namespace {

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

nb::tuple solve(embed::Request request, const std::vector<Array>& arrays, const ForeignGroup& communicator) {
  SignalWatch signals;
  request.wants_stop = [&] { return signals.wants_stop(); };
  embed::Answer answer;
  signals.run([&] {
    const Communicator group = adopted(communicator);
    group.agree([&] { std::ranges::transform(arrays, std::back_inserter(request.arrays), lent); });
    answer = embed::solve(group, request);
  });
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
  define_solver(module);
  module.def("rows", flat_rows_json, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace
}  // namespace exastep::python

NB_MODULE(_core, module) { exastep::python::define(module); }  // NOLINT(readability-identifier-naming)
