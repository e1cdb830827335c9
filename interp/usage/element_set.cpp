#include "interp/usage/element_set.h"

#include <fmt/core.h>

#include <algorithm>

#include "interp/tensor.h"
#include "support/text.h"

namespace croq::interp {
namespace {

constexpr size_t kMaxBoxesNamed = 3;

struct Box {
  std::vector<int64_t> begin;
  std::vector<int64_t> end;
};

/// Visits the numbers of its elements for as long as the test holds.
template <typename Test>
bool holds_throughout(const Box& box, const std::vector<int64_t>& shape, Test& test,
                      size_t axis = 0, int64_t outer = 0) {
  if (axis == shape.size()) return test(outer);
  for (int64_t index = box.begin[axis]; index < box.end[axis]; ++index) {
    if (!holds_throughout(box, shape, test, axis + 1, outer * shape[axis] + index)) return false;
  }
  return true;
}

/// Removes a box that starts at the set's first element, and is grown from the last axis outwards.
Box take_box(ElementSet& set) {
  const size_t rank = set.shape.size();
  Box box{std::vector<int64_t>(rank), std::vector<int64_t>(rank)};
  int64_t rest = std::find(set.has.begin(), set.has.end(), true) - set.has.begin();
  for (size_t axis = rank; axis-- > 0; rest /= set.shape[axis]) {
    box.begin[axis] = rest % set.shape[axis];
    box.end[axis] = box.begin[axis] + 1;
  }
  const auto is_in = [&](int64_t element) -> bool { return set.has[element]; };
  for (size_t axis = rank; axis-- > 0;) {
    for (Box next = box; box.end[axis] < set.shape[axis]; ++box.end[axis]) {
      next.begin[axis] = box.end[axis];
      next.end[axis] = box.end[axis] + 1;
      if (!holds_throughout(next, set.shape, is_in)) break;
    }
  }
  const auto remove = [&](int64_t element) {
    set.has[element] = false;
    return true;
  };
  holds_throughout(box, set.shape, remove);
  return box;
}

std::string range_text(int64_t begin, int64_t end, int64_t extent) {
  if (end - begin == extent) return ":";
  return end - begin == 1 ? std::to_string(begin) : fmt::format("{}:{}", begin, end);
}

}  // namespace

ElementSet::ElementSet(std::string array, std::vector<int64_t> extents)
    : name(std::move(array)), shape(std::move(extents)), has(element_count(shape)) {}

int64_t ElementSet::count() const { return std::count(has.begin(), has.end(), true); }

ElementSet ElementSet::complement() const {
  ElementSet others = *this;
  others.has.flip();
  return others;
}

ElementSet ElementSet::without(const ElementSet& other) const {
  ElementSet rest = *this;
  for (int64_t element = 0; element < size(); ++element) {
    if (other.has[element]) rest.has[element] = false;
  }
  return rest;
}

bool ElementSet::is_box() const {
  ElementSet rest = *this;
  if (count() > 0) take_box(rest);
  return rest.count() == 0;
}

std::string ElementSet::describe() const {
  ElementSet rest = *this;
  std::vector<std::string> parts;
  while (parts.size() < kMaxBoxesNamed && rest.count() > 0) {
    const Box box = take_box(rest);
    std::vector<std::string> ranges;
    ranges.reserve(shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis)
      ranges.push_back(range_text(box.begin[axis], box.end[axis], shape[axis]));
    parts.push_back(fmt::format("{}[{}]", name, joined(ranges)));
  }
  if (const int64_t more = rest.count(); more > 0) parts.push_back(counted(more, "more element"));
  if (parts.size() < 2) return joined(parts);
  const std::string last = parts.back();
  parts.pop_back();
  return joined(parts) + " and " + last;
}

}  // namespace croq::interp
