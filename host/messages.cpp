// Both processes run the same build, so the encoding needs no version: a message is its length, its
// kind and its fields, with plain data as it lies in memory.

#include "host/messages.h"

#include <stdexcept>
#include <type_traits>

#include "support/codes/fault.h"

namespace croq::host {
namespace {

struct Writer {
  template <typename Plain>
  void field(const Plain& value) {
    static_assert(std::is_trivially_copyable_v<Plain>);
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void field(const std::string& text) {
    field(text.size());
    bytes += text;
  }
  void field(const Code* code) { field(std::string(code->name)); }
  void field(const std::vector<Related>& places) {
    field(places.size());
    for (const Related& place : places) {
      field(place.location);
      field(place.message);
    }
  }
  template <typename Value>
  void field(const std::map<std::string, Value>& values) {
    field(values.size());
    for (const auto& [name, value] : values) {
      field(name);
      field(value);
    }
  }

  std::string bytes;
};

struct Reader {
  std::string_view take(size_t count) {
    if (count > bytes.size()) throw std::runtime_error("the program's process sent a bad message");
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  }
  template <typename Value>
  Value next() {
    Value value{};
    field(value);
    return value;
  }

  template <typename Plain>
  void field(Plain& value) {
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  }
  void field(std::string& text) { text = take(next<size_t>()); }
  void field(const Code*& code) {
    if (const Code* found = find_code(next<std::string>())) code = found;
  }
  void field(std::vector<Related>& places) {
    for (auto count = next<size_t>(); count > 0; --count) {
      places.push_back({next<Location>(), next<std::string>()});
    }
  }
  template <typename Value>
  void field(std::map<std::string, Value>& values) {
    for (auto count = next<size_t>(); count > 0; --count) field(values[next<std::string>()]);
  }

  std::string_view bytes;
};

template <typename Stream, typename SomeFinding>
void transfer(Stream& stream, SomeFinding& finding) {
  const auto fields = [&](auto&... each) { (stream.field(each), ...); };
  fields(finding.code, finding.severity, finding.location, finding.message, finding.label,
         finding.related, finding.hint, finding.kernel, finding.confirmed, finding.scenario.shape,
         finding.scenario.scalars, finding.scenario.seed);
}

}  // namespace

std::string encode(const Message& message) {
  Writer body;
  body.field(message.index());
  if (const auto* finding = std::get_if<Finding>(&message)) transfer(body, *finding);
  if (const auto* running = std::get_if<Running>(&message)) body.field(running->kernel);
  Writer whole;
  whole.field(body.bytes);
  return whole.bytes;
}

std::optional<Message> take_message(std::string& bytes) {
  if (bytes.size() < sizeof(size_t)) return std::nullopt;
  Reader reader{bytes};
  const auto size = reader.next<size_t>();
  if (reader.bytes.size() < size) return std::nullopt;
  Message message = Stopped{};
  const auto kind = reader.next<size_t>();
  if (kind == 0) transfer(reader, message.emplace<0>(codes::kUnsupported, Location{}, ""));
  if (kind == 1) message = Running{reader.next<std::string>()};
  bytes.erase(0, sizeof size + size);
  return message;
}

}  // namespace croq::host
