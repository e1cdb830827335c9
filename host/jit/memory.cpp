#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <map>

#include "host/jit/entry.h"

namespace croq::host {
namespace {

/// Strips offsets and casts, however many.
llvm::Value* root_of(llvm::Value* pointer) {
  llvm::SmallPtrSet<llvm::Value*, 8> seen;
  while (llvm::isa<llvm::GEPOperator, llvm::AddrSpaceCastOperator>(pointer) &&
         seen.insert(pointer).second) {
    pointer = llvm::cast<llvm::User>(pointer)->getOperand(0);
  }
  return pointer;
}

/// Finds, at run time, the start of what each pointer was derived from.
class Bases {
 public:
  explicit Bases(Entry& entry) : entry_(entry) {}

  llvm::Value* of(llvm::Value* pointer) {
    llvm::Value* base = start_of(pointer);
    // A worklist, because chains of choices can be longer than the stack allows.
    while (!unfinished_.empty()) {
      const auto [choice, shadow] = unfinished_.back();
      unfinished_.pop_back();
      const unsigned first = llvm::isa<llvm::SelectInst>(choice) ? 1 : 0;
      for (unsigned i = first; i < choice->getNumOperands(); ++i) {
        shadow->setOperand(i, start_of(choice->getOperand(i)));
      }
    }
    return base;
  }

 private:
  llvm::Value* start_of(llvm::Value* pointer) {
    llvm::Value* root = root_of(pointer);
    llvm::PointerType* generic = entry_.builder.getPtrTy();
    if (auto* constant = llvm::dyn_cast<llvm::GlobalVariable>(root)) {
      return llvm::ConstantExpr::getPointerBitCastOrAddrSpaceCast(constant, generic);
    }
    auto* instruction = llvm::dyn_cast<llvm::Instruction>(root);
    if (instruction == nullptr || root->getType() != generic) {
      return llvm::ConstantPointerNull::get(generic);
    }
    if (llvm::isa<llvm::PHINode, llvm::SelectInst>(root)) {
      llvm::Instruction*& shadow = shadows_[root];
      if (shadow == nullptr) {
        shadow = instruction->clone();
        shadow->insertBefore(instruction);
        unfinished_.emplace_back(instruction, shadow);
      }
      return shadow;
    }
    const auto* call = llvm::dyn_cast<llvm::CallInst>(root);
    auto* load = llvm::dyn_cast<llvm::LoadInst>(root);
    const bool known =
        llvm::isa<llvm::AllocaInst>(root) || (call != nullptr && call->hasFnAttr(kTrustedCall)) ||
        (load != nullptr && llvm::isa<llvm::Argument>(root_of(load->getPointerOperand())));
    return known ? root : llvm::ConstantPointerNull::get(generic);
  }

  Entry& entry_;
  std::map<llvm::Value*, llvm::Instruction*> shadows_;
  std::vector<std::pair<llvm::Instruction*, llvm::Instruction*>> unfinished_;
};

/// Tells the hooks of every local variable and constant that the entry can name.
void declare_own_memory(Entry& entry) {
  llvm::SetVector<llvm::Value*> reached;
  for (llvm::Instruction* instruction : entry.instructions()) {
    if (llvm::isa<llvm::AllocaInst>(instruction)) reached.insert(instruction);
    const auto* call = llvm::dyn_cast<llvm::CallInst>(instruction);
    if (call != nullptr && call->hasFnAttr(kTrustedCall) &&
        call->getCalledOperand()->getName() == hooks::kStop) {
      continue;
    }
    for (llvm::Value* operand : instruction->operands()) {
      if (llvm::isa<llvm::Constant>(operand)) reached.insert(operand);
    }
  }
  for (size_t i = 0; i < reached.size(); ++i) {
    llvm::Value* value = reached[i];
    auto* local = llvm::dyn_cast<llvm::AllocaInst>(value);
    if (local == nullptr && !llvm::isa<llvm::Function>(value)) {
      for (llvm::Value* part : llvm::cast<llvm::User>(value)->operands()) reached.insert(part);
    }
    const std::optional<uint64_t> size = size_of_own(value, entry.layout);
    if (!size) continue;
    if (local != nullptr) {
      entry.builder.SetInsertPoint(local->getNextNode());
    } else {
      entry.builder.SetInsertPoint(&entry.function.getEntryBlock().front());
    }
    entry.hook(hooks::kOwn,
               {entry.generic(value), entry.number(*size), entry.number(local != nullptr ? 1 : 0)});
  }
}

/// Whatever the source claimed, the host must not assume alignment.
void forget_alignment(llvm::Instruction& instruction) {
  const llvm::Align none(1);
  if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction)) {
    copy->setSourceAlignment(none);
  }
  if (auto* block = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) block->setDestAlignment(none);
  if (instruction.isAtomic()) return;
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) load->setAlignment(none);
  if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) store->setAlignment(none);
}

/// What a refused access gives: zero, and success for a compare-and-swap so that its loop ends.
llvm::Constant* refused_result(const llvm::Instruction& instruction) {
  auto* pair = llvm::dyn_cast<llvm::StructType>(instruction.getType());
  if (!llvm::isa<llvm::AtomicCmpXchgInst>(instruction)) {
    return llvm::Constant::getNullValue(instruction.getType());
  }
  return llvm::ConstantStruct::get(pair, {llvm::Constant::getNullValue(pair->getElementType(0)),
                                          llvm::ConstantInt::getTrue(pair->getContext())});
}

void execute_only_if(Entry& entry, llvm::Instruction& instruction, llvm::Value* allowed) {
  llvm::BasicBlock* refused = instruction.getParent();
  llvm::Instruction* end =
      llvm::SplitBlockAndInsertIfThen(allowed, &instruction, /*Unreachable=*/false);
  if (!instruction.use_empty()) {
    entry.builder.SetInsertPoint(&instruction);
    llvm::PHINode* result = entry.builder.CreatePHI(instruction.getType(), 2);
    instruction.replaceAllUsesWith(result);
    result->addIncoming(&instruction, end->getParent());
    result->addIncoming(refused_result(instruction), refused);
  }
  instruction.moveBefore(end);
}

}  // namespace

void confine_memory(Entry& entry) {
  llvm::IRBuilder<>& builder = entry.builder;
  const std::vector<llvm::Instruction*> instructions = entry.instructions();
  declare_own_memory(entry);
  Bases bases(entry);
  std::vector<std::pair<llvm::Instruction*, llvm::Value*>> guarded;
  std::vector<std::pair<llvm::Use*, llvm::Value*>> frozen;
  for (llvm::Instruction* instruction : instructions) {
    auto* block = llvm::dyn_cast<llvm::MemIntrinsic>(instruction);
    if (block != nullptr && !llvm::isa<llvm::ConstantInt>(block->getLength())) {
      entry.before(*block);
      block->setLength(builder.CreateFreeze(block->getLength()));
    }
    llvm::Value* allowed = nullptr;
    for (const MemoryUse& use : memory_uses(*instruction)) {
      // Only the entry's own text names its arguments and its result.
      if (llvm::isa<llvm::Argument>(root_of(use.pointer->get()))) continue;
      if (static_fit(use, entry.layout) == Fit::Inside) continue;
      llvm::Value* base = bases.of(use.pointer->get());
      llvm::Value* site = entry.before(*instruction);
      // An undefined value could otherwise be one thing to the check and another to the access.
      llvm::Value* address = builder.CreateFreeze(use.pointer->get());
      frozen.emplace_back(use.pointer, address);
      llvm::Value* answer = builder.CreateIsNotNull(entry.hook(
          hooks::kAccess,
          {site, base, entry.generic(address), builder.CreateZExt(use.bytes, builder.getInt64Ty()),
           entry.number(use.alignment), entry.number(uint64_t(use.kind))}));
      allowed = allowed != nullptr ? builder.CreateAnd(allowed, answer) : answer;
    }
    forget_alignment(*instruction);
    if (allowed != nullptr) guarded.emplace_back(instruction, allowed);
  }
  // Last, because these hide what `Bases` looks for.
  for (const auto& [use, address] : frozen) use->set(address);
  for (const auto& [instruction, allowed] : guarded) execute_only_if(entry, *instruction, allowed);
}

}  // namespace croq::host
