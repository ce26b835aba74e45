// What the calls of exastep._core share.
#pragma once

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

namespace exastep::python {

namespace nb = nanobind;
using Array = nb::ndarray<nb::ro>;
using Code = nb::dlpack::dtype_code;

/// Messages quote file names, which need not be UTF-8.
inline nb::object python_text(const std::string& text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

inline NumberFormat number_format(nb::dlpack::dtype type) {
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

inline embed::LentArray lent(const Array& array) {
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

  /// Runs work without the GIL, and raises what interrupted it.
  template <class Work>
  void run(Work work) {
    try {
      const nb::gil_scoped_release gil;
      work();
    } catch (const Interrupted&) {
      raise_if_any();
      PyErr_SetString(PyExc_KeyboardInterrupt, "another rank was interrupted");
      throw nb::python_error();
    }
    raise_if_any();
  }

 private:
  void raise_if_any() {
    if (raised_) throw nb::python_error(*std::exchange(raised_, std::nullopt));
  }

  double next_look_ = 0;
  std::optional<nb::python_error> raised_;
};

/// mpi4py's handle, and its MPI's description of itself.
using ForeignGroup = std::optional<std::pair<int, std::string>>;

inline Communicator adopted(const ForeignGroup& group) {
  return group ? adopt_foreign(group->first, group->second) : Communicator();
}

void define_solver(nb::module_& module);

}  // namespace exastep::python
