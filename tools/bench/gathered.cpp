#include "tools/bench/gathered.hpp"

namespace exastep::bench {
namespace {

template <class Plain>
void put(std::string& bytes, const Plain& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void put(std::string& bytes, const std::string& text) {
  put(bytes, text.size());
  bytes += text;
}

template <class Plain>
Plain take(std::string_view& bytes) {
  Plain value{};
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof value));
  return value;
}

std::string take_text(std::string_view& bytes) {
  const auto length = take<std::size_t>(bytes);
  std::string text(bytes.substr(0, length));
  bytes.remove_prefix(length);
  return text;
}

Value take_value(std::string_view& bytes) {
  switch (take<std::size_t>(bytes)) {
    case 0:
      return take<std::monostate>(bytes);
    case 1:
      return take<bool>(bytes);
    case 2:
      return take<std::int64_t>(bytes);
    case 3:
      return take<double>(bytes);
    default:
      return take_text(bytes);
  }
}

}  // namespace

Table gather_rows(const Communicator& group, const std::vector<Facts>& own) {
  std::string packed;
  for (const Facts& row : own) {
    put(packed, row.size());
    for (const auto& [key, value] : row) {
      put(packed, key);
      put(packed, value.index());
      std::visit([&](const auto& plain) { put(packed, plain); }, value);
    }
  }
  Table all;
  for (const std::string& theirs : group.gather_all(packed)) {
    for (std::string_view bytes = theirs; !bytes.empty();) {
      Facts row(take<std::size_t>(bytes));
      for (auto& [key, value] : row) {
        key = take_text(bytes);
        value = take_value(bytes);
      }
      all.add(row);
    }
  }
  return all;
}

}  // namespace exastep::bench
