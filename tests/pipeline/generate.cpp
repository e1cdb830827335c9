// The host's side of a kernel: a chain of launches and copies, each of which reads the last's
// result.
#include <fmt/core.h>

#include <set>

#include "tests/pipeline/parts.h"

namespace croq::pipeline {
namespace {

using enum Property;

void choose_layout(Builder& k) {
  Layout& layout = k.layout;
  layout.width = k.set("WIDTH", k.pick({32, 64, 64, 96, 128, 128, 256}));
  layout.free_rows = !k.one_in(4);
  layout.free_steps = !k.one_in(3);
  layout.even_rows = !layout.free_rows || k.one_in(4);
  layout.legacy = k.one_in(5);
  k.set("ROWS", k.pick({layout.family != Family::OrderedBlocks ? 2 : 4, 4, 6}));
  // More than any ring has slots.
  k.set("STEPS", k.between(5, 7));
  if (layout.free_rows) {
    k.set("ROWS", "N");
    k.base.shape["N"] = 4;
    k.write("@assert assert(N <= 65536, \"indices must fit 32 bits\");");
    if (layout.even_rows) k.write("@assert assert(N % 2 == 0, \"rows come in pairs\");");
  }
  if (layout.free_steps) {
    k.set("STEPS", "K");
    k.base.shape["K"] = 6;
    k.write("@assert assert(K <= 4096, \"indices must fit 32 bits\");");
  }
}

void write_host_copy(Builder& k) {
  k.parts.emplace_back("host copy");
  if (k.one_in(2)) {
    k.write("dma.copy $FROM => $TO;");
  } else {
    k.set("CUT", k.between(1, k.layout.width - 1));
    k.write(R"(
      dma.copy $FROM.view($ROWS, $CUT).from(0, 0) => $TO.view($ROWS, $CUT).from(0, $WIDTH - $CUT);
      dma.copy $FROM.view($ROWS, $WIDTH - $CUT).from(0, $CUT) => $TO.view($ROWS, $WIDTH - $CUT).from(0, 0);)");
  }
  if (k.rare.on_host &&
      k.plants({"host copy onto itself", {Race}, Fault::Sign::FindingOrRefusal})) {
    k.write(R"(
      if $RARE {
        dma.copy $TO.view($ROWS, $WIDTH - 1).from(0, 0) => $TO.view($ROWS, $WIDTH - 1).from(0, 1);
      })");
  }
}

/// What follows a launch that the host does not wait for.
void write_host_wait(Builder& k, bool launch_follows) {
  // A loop whose bound is the constant 0 would not compile.
  const bool in_loop = k.one_in(3) && k.rare.scenario != Scenario();
  const bool skipped = launch_follows && k.rare.on_host &&
                       k.plants({in_loop ? "sync in an empty loop" : "sync skipped", {Race}});
  k.set("ROUNDS", skipped ? "$RARE ? 0 : 2" : "$STEPS");
  if (in_loop) {
    k.write("rounds$ID = $ROUNDS;\nforeach round in [rounds$ID] { sync.global; }");
  } else {
    k.write(skipped ? "if (!$RARE) { sync.global; }" : "sync.global;");
  }
}

/// A precondition holds from the start, wherever it stands.
void write_late_precondition(Builder& k) {
  k.parts.emplace_back("late precondition");
  k.write("@parameter f32 heat");
  k.write("assert(heat >= 1.5f, \"too cold\");");
  k.always.scalars["heat"] = "2";
}

void write_kernel(Builder& k, Family family, uint64_t seed) {
  k.layout.family = family;
  if (family == Family::Values) return write_value_kernel(k, seed);
  const bool general = family != Family::OrderedBlocks;
  const bool returns = k.one_in(2);
  k.write("@@cpp\n@@contract");
  k.write(fmt::format("__co__ {} k{}() {{\n@@assert\n@@buffer", returns ? "auto" : "void", seed));
  choose_layout(k);
  k.input("f32 [$ROWS, $WIDTH] x");
  k.write("@parameter global f32 [$STEPS, $WIDTH] z");
  choose_trigger(k);

  const int stages = general ? k.pick({1, 1, 1, 2, 2, 3}) : k.pick({1, 1, 1, 1, 1, 2});
  const int copying = stages > 1 && k.one_in(3) ? k.between(0, stages - 1) : -1;
  const bool on_streams = k.one_in(stages > 1 ? 2 : 8);
  k.set("TO", "x");
  for (int stage = 0; stage < stages; ++stage) {
    const bool last = stage + 1 == stages;
    k.next_id();
    k.set("FROM", "$TO");
    k.set("TO", last ? "y" : "pass$ID");
    k.write(!last || returns ? "@buffer f32 [$ROWS, $WIDTH] $TO;"
                             : k.pick({"@parameter global f32 [$ROWS, $WIDTH] y",
                                       "@parameter f32 [$ROWS, $WIDTH] &y"}));
    if (stage == copying) {
      write_host_copy(k);
      continue;
    }
    k.set("LAUNCH", k.pick({"parallel", "parallel", "parallel.async"}));
    if (on_streams) {
      k.parts.emplace_back("stream");
      k.write("@parameter stream queue$ID");
      k.set("LAUNCH", "parallel.async<queue$ID>");
    } else if (last || stage + 1 == copying) {
      k.set("LAUNCH", "parallel");
    }
    if (general) {
      write_launch(k, k.between(1, stages == 1 ? 3 : 2), !last || returns);
    } else {
      write_ordered_launch(k, k.pick({0, 0, 1}));
    }
    if (on_streams) write_host_wait(k, !last && stage + 1 != copying);
  }
  if (k.one_in(12)) write_late_precondition(k);
  if (returns) k.write("return y;");
}

/// Each property is as likely as any other that the kernel has a site for.
std::optional<size_t> choose_site(const std::vector<Fault>& sites, Builder& dice) {
  if (sites.empty() || dice.one_in(2)) return std::nullopt;
  std::set<Property> properties;
  for (const Fault& site : sites) properties.insert(site.breaks[0]);
  const Property property = dice.pick(std::vector(properties.begin(), properties.end()));
  std::vector<size_t> fitting;
  for (size_t nth = 0; nth < sites.size(); ++nth) {
    if (sites[nth].breaks[0] == property) fitting.push_back(nth);
  }
  return dice.pick(fitting);
}

/// Each fault of order is as likely as any other, and now and then the fault is an ordinary one.
std::optional<size_t> choose_site_of_order(const std::vector<Fault>& sites, Builder& dice) {
  if (dice.one_in(8)) return choose_site(sites, dice);
  if (dice.one_in(3)) return std::nullopt;
  std::vector<size_t> fitting;
  for (size_t nth = 0; nth < sites.size(); ++nth) {
    if (sites[nth].depends_on_schedule()) fitting.push_back(nth);
  }
  return dice.pick(fitting);
}

}  // namespace

Sample generate(Family family, uint64_t seed) {
  // Streams whose states differ by a small number would be too much alike.
  const uint64_t state = seed * 0xD1342543DE82EF95ULL;
  Builder clean(state, std::nullopt);
  write_kernel(clean, family, seed);
  Builder dice(~state, std::nullopt);
  std::optional<size_t> site =
      (family != Family::OrderedBlocks ? choose_site : choose_site_of_order)(clean.sites(), dice);
  if (site && clean.is_withdrawn(*site)) site.reset();
  Builder chosen(state, site);
  write_kernel(chosen, family, seed);
  return chosen.finish_sample(seed);
}

}  // namespace croq::pipeline
