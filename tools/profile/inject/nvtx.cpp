// Takes NVTX's ranges and marks. They go past CUPTI, so they are traced before CUDA starts, and without it.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <atomic>
#include <string>

#include "tools/profile/inject/spool.hpp"

namespace exastep::profile::trace {
namespace {

using Attributes = const nvtxEventAttributes_t*;
using Domain = nvtxDomainHandle_t;

thread_local int depth = 0;

std::uint32_t name_of(const char* text) { return spool_name(text == nullptr ? "" : text); }

std::uint32_t name_of(const wchar_t* text) {
  std::string narrow;
  for (; text != nullptr && *text != 0; ++text) narrow += *text > 0 && *text < 128 ? static_cast<char>(*text) : '?';
  return spool_name(narrow);
}

/// The handle of a domain or of a registered string is 1 more than its name, so that none is null.
template <class Handle, class Text>
Handle handle_of(Text text) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed
  return reinterpret_cast<Handle>(std::uintptr_t{spool_is_open() ? name_of(text) : 0} + 1);
}

std::uint32_t number_of(const void* handle) { return reinterpret_cast<std::uintptr_t>(handle); }

std::uint32_t name_of(Attributes given) {
  const int type = given == nullptr ? NVTX_MESSAGE_UNKNOWN : given->messageType;
  if (type == NVTX_MESSAGE_TYPE_ASCII) return name_of(given->message.ascii);
  if (type == NVTX_MESSAGE_TYPE_UNICODE) return name_of(given->message.unicode);
  const bool registered = type == NVTX_MESSAGE_TYPE_REGISTERED && given->message.registered != nullptr;
  return registered ? number_of(given->message.registered) - 1 : spool_name("");
}

void note(EntryType type, Domain domain, std::uint32_t name, std::int64_t number = 0) {
  thread_local const std::uint32_t thread = gettid();
  const std::int64_t time = now_ns();
  spool(type, {time, time, number, name, thread, number_of(domain), 0, Kind::range});
}

template <class Text>
int push(Domain domain, Text text) {
  if (spool_is_open()) note(EntryType::push, domain, name_of(text));
  return depth++;
}

int pop(Domain domain) {
  if (depth == 0) return -1;
  if (spool_is_open()) note(EntryType::pop, domain, 0);
  return --depth;
}

template <class Text>
nvtxRangeId_t begin(Domain domain, Text text) {
  static std::atomic<std::int64_t> last{0};
  const std::int64_t number = ++last;
  if (spool_is_open()) note(EntryType::begin, domain, name_of(text), number);
  return number;
}

void end(Domain domain, nvtxRangeId_t number) {
  if (spool_is_open()) note(EntryType::end, domain, 0, static_cast<std::int64_t>(number));
}

template <class Text>
void mark(Domain domain, Text text) {
  if (spool_is_open()) note(EntryType::event, domain, name_of(text));
}

/// One of the tables of functions that each library built with NVTX has. Those left unset do nothing.
class Table {
 public:
  Table(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &slots_, &size_) == 0) size_ = 0;
  }

  template <class Function>
  void set(unsigned slot, Function* function) const {
    if (slot >= size_ || slots_[slot] == nullptr) return;
    *slots_[slot] = reinterpret_cast<NvtxFunctionPointer>(function);
  }

 private:
  NvtxFunctionTable slots_ = nullptr;
  unsigned size_ = 0;
};

template <class Text>
void set_plain(const Table& table, unsigned mark_slot, unsigned begin_slot, unsigned push_slot) {
  table.set(
      mark_slot, +[](Text text) { mark(nullptr, text); });
  table.set(
      begin_slot, +[](Text text) { return begin(nullptr, text); });
  table.set(
      push_slot, +[](Text text) { return push(nullptr, text); });
}

template <class Text>
void set_makers(const Table& table, unsigned domain_slot, unsigned string_slot) {
  table.set(domain_slot, handle_of<Domain, Text>);
  table.set(
      string_slot, +[](Domain, Text text) { return handle_of<nvtxStringHandle_t>(text); });
}

void attach(const NvtxExportTableCallbacks& callbacks) {
  const Table plain(callbacks, NVTX_CB_MODULE_CORE);
  set_plain<const char*>(plain, NVTX_CBID_CORE_MarkA, NVTX_CBID_CORE_RangeStartA, NVTX_CBID_CORE_RangePushA);
  set_plain<const wchar_t*>(plain, NVTX_CBID_CORE_MarkW, NVTX_CBID_CORE_RangeStartW, NVTX_CBID_CORE_RangePushW);
  set_plain<Attributes>(plain, NVTX_CBID_CORE_MarkEx, NVTX_CBID_CORE_RangeStartEx, NVTX_CBID_CORE_RangePushEx);
  plain.set(
      NVTX_CBID_CORE_RangeEnd, +[](nvtxRangeId_t number) { end(nullptr, number); });
  plain.set(
      NVTX_CBID_CORE_RangePop, +[] { return pop(nullptr); });

  const Table in_domains(callbacks, NVTX_CB_MODULE_CORE2);
  in_domains.set(NVTX_CBID_CORE2_DomainMarkEx, mark<Attributes>);
  in_domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, begin<Attributes>);
  in_domains.set(NVTX_CBID_CORE2_DomainRangeEnd, end);
  in_domains.set(NVTX_CBID_CORE2_DomainRangePushEx, push<Attributes>);
  in_domains.set(NVTX_CBID_CORE2_DomainRangePop, pop);
  set_makers<const char*>(in_domains, NVTX_CBID_CORE2_DomainCreateA, NVTX_CBID_CORE2_DomainRegisterStringA);
  set_makers<const wchar_t*>(in_domains, NVTX_CBID_CORE2_DomainCreateW, NVTX_CBID_CORE2_DomainRegisterStringW);
}

}  // namespace
}  // namespace exastep::profile::trace

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for this name
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  using namespace exastep::profile::trace;
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr || !spool_is_open()) return 0;
  start_flusher();
  attach(*callbacks);
  return 1;
}
