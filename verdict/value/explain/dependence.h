#pragma once

#include <functional>
#include <string>

#include "verdict/value/executor.h"
#include "verdict/value/explain/box.h"

namespace croq::verdict {

/// One number as a function of the inputs, and its value at those of the fault.
struct Response {
  std::function<double(const TrialInputs&)> at;
  double base = 0;
};

/// How the elements of one input reach the kernel's value otherwise than the right one, learnt by
/// giving some of them their values in `moved`. Each answer is a phrase such as "lacks
/// x[3, 64..127]", or empty. They may throw `Unanswered`.
class Dependence {
 public:
  Dependence(const TrialInputs& inputs, const TrialInputs& moved, int parameter, std::string name,
             Response got, Response wanted);

  /// Elements that reach only one of them, outside the box of those that reach the other.
  std::string at_the_edges();
  /// Elements amid those that should reach the value, which do not, or count twice.
  std::string in_the_middle();

 private:
  /// Ascending row-major ranges, each from `first` to below `second`.
  using Elements = std::vector<std::pair<int64_t, int64_t>>;
  /// Holds all the elements of some set that move a value. It is empty if none does.
  struct Support {
    Elements elements;
    Box box;
    /// Whether it is only the two ends of `elements`, and not the whole box.
    bool is_pair = false;
  };

  Elements elements_of(const Box& box) const;
  double change(const Response& response, const Elements& elements) const;
  bool moves(const Response& response, const Elements& elements) const;
  Support support_of(const Response& response, const Elements& among) const;
  /// Names elements outside `other` that plainly move `mover` and leave `still` as it is.
  std::string moving_only(const Response& mover, const Response& still, const Support& other) const;
  /// Whether the kernel's value moves by this multiple of what the right one does.
  bool counts(const Box& box, int times) const;

  const TrialInputs& inputs_;
  const TrialInputs& moved_;
  int parameter_;
  std::string name_;
  std::vector<int64_t> shape_;
  Response got_;
  Response wanted_;
  /// A change below this is the rounding of doubles.
  double noise_;
  Support needed_;
};

}  // namespace croq::verdict
