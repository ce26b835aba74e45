#include "tools/results/json_view.hpp"

#include "app/record/json.hpp"
#include "tools/import/json_source.hpp"

namespace exastep::logs {

Node Node::operator[](std::string_view key) const {
  if (json_ == nullptr || !json_->is_object()) return Node();
  const auto found = json_->find(std::string(key));
  return Node(found == json_->end() ? nullptr : &*found);
}

Value Node::value() const { return json_ == nullptr ? Value() : value_from(*json_); }

std::optional<std::string> Node::text() const {
  return json_ != nullptr && json_->is_string() ? std::optional(json_->get<std::string>()) : std::nullopt;
}

std::vector<Node> Node::items() const {
  std::vector<Node> nodes;
  if (json_ == nullptr || !json_->is_array()) return nodes;
  for (const Json& item : *json_) nodes.emplace_back(&item);
  return nodes;
}

std::vector<std::string> Node::texts() const {
  std::vector<std::string> found;
  for (const Node& item : items()) {
    if (auto text = item.text()) found.push_back(std::move(*text));
  }
  return found;
}

Facts Node::facts() const {
  Facts found;
  if (json_ == nullptr || !json_->is_object()) return found;
  for (const auto& [key, member] : json_->get_ref<const Json::object_t&>()) {
    if (member.is_primitive() && !member.is_null()) found.emplace_back(key, Node(&member).value());
  }
  return found;
}

}  // namespace exastep::logs
