#pragma once

#include <vector>

#include "verifier/proof/instance.h"
#include "verifier/proof/invert.h"

/// Guesses at the execution of one point that goes with an execution of another. Whoever uses a
/// guess states that it happens, so a wrong one can only lose a proof.
namespace croq::verifier {

enum class Side : uint8_t { Before, After };

/// How many loops, from the outermost, are the same statement in both points.
size_t common_loops(const Point& a, const Point& b);

/// Executions of `site` in the anchor's block, soon before or after it: in the same iteration of
/// the loops that they share, and then one further. One of `threads` runs each, if several can.
std::vector<Instance> executions_near(const Point& site, const Instance& anchor, Side side,
                                      const std::vector<const Instance*>& threads);

/// The guess with these of its symbols solved for, so that the equations may hold. The patterns are
/// in the site's own symbols. Those that they leave open keep their values.
Instance solved_for(const Instance& guess, const std::vector<Term>& symbols,
                    std::vector<Equation> equations);

/// The iterations of the site's symbolic loops, from this depth inwards.
std::vector<Term> iterations_from(const Point& site, size_t depth);

/// That the site's access names the element that the other does.
std::vector<Equation> element_equations(const Access& site, const Access& other,
                                        const Instance& at);

/// The same for two places, by coordinates wherever the first has them.
std::vector<Equation> equations_for(const Place& written, const Place& read);

/// The block that makes an access in a tile order, over `Terms::parameter` for the element's
/// coordinates. Empty unless undoing the order plainly gives the block again.
std::vector<Term> block_by_element(const Access& access);

/// Adds it unless an equal one is there.
void add_new(std::vector<Instance>& instances, Instance instance);

/// For two executions in one launch.
Term same_execution(const Instance& a, const Instance& b);

}  // namespace croq::verifier
