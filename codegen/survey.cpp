#include "codegen/survey.h"

#include "codegen/plan/plan.h"
#include "ir/walk.h"

namespace croq::codegen {

LaunchSurvey survey_launch(const ir::Kernel& kernel, ir::StmtId launch, const LaunchPlan& plan,
                           std::string function) {
  LaunchSurvey survey{kernel[launch].location, std::move(function), plan.shared.bytes.constant(),
                      plan.layouts};
  ir::walk(kernel, ir::Region{launch}, [&](ir::StmtId, const ir::Stmt& stmt) {
    const auto* barrier = std::get_if<ir::Barrier>(&stmt.op);
    if (barrier != nullptr && barrier->origin != ir::Origin::Written) {
      survey.added_barriers.push_back(stmt.location);
    }
  });
  return survey;
}

int64_t byte_offset(const SharedLayout& layout, int64_t element, int element_bytes) {
  if (layout.plain()) return element * element_bytes;
  const int64_t column = element % layout.pitch * element_bytes;
  const int64_t row = column / layout.panel_bytes * layout.rows + element / layout.pitch;
  const int64_t offset = row * layout.panel_bytes + column % layout.panel_bytes;
  return offset ^ (offset / kSwizzleRows & (layout.panel_bytes - kChunkBytes));
}

}  // namespace croq::codegen
