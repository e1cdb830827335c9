#include "verdict/value/explain/dependence.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "verdict/value/explain/reruns.h"

namespace croq::verdict {
namespace {

using Ranges = std::vector<std::pair<int64_t, int64_t>>;

constexpr double kNoise = 1e-11;
/// How far above the noise a change must be for anything to be said of it.
constexpr double kPlain = 1e4;
constexpr int64_t kProbesPerAxis = 12;

Ranges common(const Ranges& left, const Ranges& right) {
  Ranges both;
  for (auto a = left.begin(), b = right.begin(); a != left.end() && b != right.end();) {
    const int64_t first = std::max(a->first, b->first);
    const int64_t end = std::min(a->second, b->second);
    if (first < end) both.emplace_back(first, end);
    ++(a->second < b->second ? a : b);
  }
  return both;
}

Ranges all_but(const Ranges& ranges, int64_t size) {
  Ranges rest;
  int64_t next = 0;
  for (const auto& [first, end] : ranges) {
    if (next < first) rest.emplace_back(next, first);
    next = end;
  }
  if (next < size) rest.emplace_back(next, size);
  return rest;
}

/// Goes from `good`, of which the test holds, towards `limit` for as long as it does.
template <typename Test>
int64_t furthest(int64_t good, int64_t limit, Test holds) {
  const int64_t step = limit >= good ? 1 : -1;
  for (int64_t bad = limit + step; std::abs(bad - good) > 1;) {
    const int64_t middle = good + (bad - good) / 2;
    (holds(middle) ? good : bad) = middle;
  }
  return good;
}

}  // namespace

Dependence::Dependence(const TrialInputs& inputs, const TrialInputs& moved, int parameter,
                       std::string name, Response got, Response wanted)
    : inputs_(inputs),
      moved_(moved),
      parameter_(parameter),
      name_(std::move(name)),
      shape_(inputs.own[parameter].tensor.shape),
      got_(std::move(got)),
      wanted_(std::move(wanted)),
      noise_(kNoise * (std::fabs(got_.base) + std::fabs(wanted_.base))) {}

Dependence::Elements Dependence::elements_of(const Box& box) const {
  Elements elements;
  const auto add = [&](const auto& self, size_t axis, int64_t outer) -> void {
    const int64_t start = outer * shape_[axis];
    if (axis + 1 < shape_.size()) {
      for (int64_t at = box.low[axis]; at <= box.high[axis]; ++at) self(self, axis + 1, start + at);
    } else if (box.low[axis] <= box.high[axis]) {
      elements.emplace_back(start + box.low[axis], start + box.high[axis] + 1);
    }
  };
  add(add, 0, 0);
  return elements;
}

double Dependence::change(const Response& response, const Elements& elements) const {
  if (elements.empty()) return 0;
  TrialInputs mixed = inputs_;
  for (const auto list : {&TrialInputs::own, &TrialInputs::wide}) {
    interp::Tensor& tensor = (mixed.*list)[parameter_].tensor;
    const interp::Tensor& other = (moved_.*list)[parameter_].tensor;
    tensor = tensor.clone();
    for (const auto& [first, end] : elements)
      std::memcpy(tensor.element(first), other.element(first),
                  (end - first) * ir::byte_size(tensor.type));
  }
  const double value = response.at(mixed);
  if (!std::isfinite(value)) throw Unanswered{};
  return value - response.base;
}

bool Dependence::moves(const Response& response, const Elements& elements) const {
  return std::fabs(change(response, elements)) > noise_;
}

Dependence::Support Dependence::support_of(const Response& response, const Elements& among) const {
  if (!moves(response, among)) return {};
  const int64_t begin = among.front().first;
  const int64_t end = among.back().second;
  const auto is_idle = [&](int64_t from, int64_t to) {
    return !moves(response, common(among, {{from, to}}));
  };
  const int64_t first = furthest(begin, end - 1, [&](int64_t at) { return is_idle(begin, at); });
  const int64_t last = furthest(end - 1, first, [&](int64_t at) { return is_idle(at + 1, end); });
  Box box = Box::around({first, last}, shape_);
  if (last - first > 1 && is_idle(first + 1, last))
    return {{{first, first + 1}, {last, last + 1}}, box, /*is_pair=*/true};
  // The two ends settle the axes up to the first on which they differ.
  const Box all = Box::of_all(shape_);
  bool is_open = false;
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    const auto is_idle_slab = [&](int64_t from, int64_t to) {
      return !moves(response, common(among, elements_of(all.with(axis, from, to))));
    };
    int64_t& low = box.low[axis];
    int64_t& high = box.high[axis];
    const int64_t top = all.high[axis];
    if (is_open && !is_idle_slab(0, low - 1))
      low = furthest(0, low, [&](int64_t at) { return is_idle_slab(0, at - 1); });
    if (is_open && !is_idle_slab(high + 1, top))
      high = furthest(top, high, [&](int64_t at) { return is_idle_slab(at + 1, top); });
    is_open = is_open || low != high;
  }
  return {elements_of(box), box};
}

std::string Dependence::moving_only(const Response& mover, const Response& still,
                                    const Support& other) const {
  const int64_t size = interp::element_count(shape_);
  Elements among = all_but(other.elements, size);
  if (!moves(mover, among)) return "";
  // Most often they lie beyond the others along one axis, where far fewer runs find them.
  for (size_t axis = shape_.size(); !other.elements.empty() && axis-- > 0;) {
    const Elements line = elements_of(other.box.with(axis, 0, shape_[axis] - 1));
    if (moves(mover, all_but(line, size))) continue;
    among = common(among, line);
    break;
  }
  const Support found = support_of(mover, among);
  if (found.elements.empty()) return "";
  const auto is_plain = [&](const Elements& elements) {
    return std::fabs(change(mover, elements)) > kPlain * noise_ && !moves(still, elements);
  };
  const auto one = [&](int64_t element) { return Box::around({element}, shape_).text(name_); };
  if (!is_plain(found.elements)) return "";
  return found.is_pair ? one(found.elements[0].first) + " and " + one(found.elements[1].first)
                       : found.box.text(name_);
}

std::string Dependence::at_the_edges() {
  needed_ = support_of(wanted_, {{0, interp::element_count(shape_)}});
  const std::string extra = moving_only(got_, wanted_, needed_);
  const std::string lacking = needed_.elements.empty()
                                  ? ""
                                  : moving_only(wanted_, got_, support_of(got_, needed_.elements));
  if (extra.empty()) return lacking.empty() ? "" : "lacks " + lacking;
  return lacking.empty() ? "also depends on " + extra
                         : fmt::format("uses {} in place of {}", extra, lacking);
}

bool Dependence::counts(const Box& box, int times) const {
  const Elements elements = elements_of(box);
  const double right = change(wanted_, elements);
  const double slack = noise_ + times * 1e-5 * std::fabs(right);
  return std::fabs(right) > kPlain * noise_ &&
         std::fabs(change(got_, elements) - times * right) <= slack;
}

std::string Dependence::in_the_middle() {
  if (needed_.elements.empty() || needed_.is_pair) return "";
  const Box& box = needed_.box;
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    const int64_t span = box.high[axis] - box.low[axis];
    const int64_t gaps = std::min(span, kProbesPerAxis - 1);
    for (int64_t nth = 0; span > 0 && nth <= gaps; ++nth) {
      const int64_t probe = box.low[axis] + nth * span / gaps;
      const Elements slab = elements_of(box.with(axis, probe, probe));
      const double ratio = change(got_, slab) / change(wanted_, slab);
      const int times = std::fabs(ratio) < 1 ? 0 : 2;
      if (!(std::fabs(ratio - times) < 1e-3)) continue;
      const auto is_alike = [&](int64_t from, int64_t to) {
        return counts(box.with(axis, from, to), times);
      };
      const int64_t low =
          furthest(probe, box.low[axis], [&](int64_t at) { return is_alike(at, probe); });
      const int64_t high =
          furthest(probe, box.high[axis], [&](int64_t at) { return is_alike(probe, at); });
      if (!is_alike(low, high)) continue;
      const std::string text = box.with(axis, low, high).text(name_);
      return times == 0 ? "lacks " + text : fmt::format("counts {} twice", text);
    }
  }
  return "";
}

}  // namespace croq::verdict
