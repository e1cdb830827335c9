#include "difftest/generate/generate.h"

#include <fmt/core.h>

#include "difftest/generate/draft.h"

namespace croq::difftest {

std::string generate_kernel(uint64_t seed, const ir::Target& target) {
  struct Family {
    std::string_view name;
    void (*write)(Draft&);
    int weight;
  };
  const int tma = target.has_tma ? 1 : 0;
  const int wgmma = target.has_wgmma ? 1 : 0;
  std::vector<Family> families;
  for (const Family& family : {Family{"scalar", write_scalar_kernel, 4},
                               {"reduction", write_reduction_kernel, 1},
                               {"copy", write_copy_kernel, 3},
                               {"view", write_view_kernel, 2},
                               {"prefetch", write_prefetch_kernel, 1},
                               {"ring", write_ring_kernel, 2 * tma},
                               {"warp_mma", write_warp_mma_kernel, 2},
                               {"warpgroup_mma", write_warpgroup_mma_kernel, 3 * wgmma},
                               {"mma_ring", write_mma_ring_kernel, 2 * wgmma}}) {
    families.insert(families.end(), family.weight, family);
  }
  Draft draft(seed, target);
  const Family family = draft.pick(families);
  draft.set("NAME", fmt::format("{}_{}", family.name, seed));
  family.write(draft);
  return draft.finish();
}

}  // namespace croq::difftest
