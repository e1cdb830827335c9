#include "host/jit/entry.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <algorithm>

namespace croq::host {

using hooks::Access;

uint64_t Sites::of(const llvm::Instruction& instruction) {
  for (const llvm::DILocation* place = instruction.getDebugLoc(); place != nullptr;
       place = place->getInlinedAt()) {
    const llvm::StringRef name = place->getFilename();
    if (hooks::is_library_file(name, runtime_directory_) || place->getLine() == 0) continue;
    const size_t file = std::ranges::find(files_, name.str()) - files_.begin();
    if (file == files_.size()) files_.push_back(name.str());
    return hooks::Site::pack(file, place->getLine(), place->getColumn());
  }
  return 0;
}

std::string Sites::file_names() const {
  std::string names;
  for (const std::string& file : files_) names += file + '\0';
  return names;
}

llvm::Value* Entry::before(llvm::Instruction& instruction) {
  builder.SetInsertPoint(&instruction);
  return number(sites_.of(instruction));
}

void Entry::at_start() { builder.SetInsertPointPastAllocas(&function); }

llvm::Value* Entry::hook(const char* name, llvm::ArrayRef<llvm::Value*> arguments,
                         llvm::Type* result) {
  std::vector<llvm::Value*> all{function.getArg(0)};
  all.insert(all.end(), arguments.begin(), arguments.end());
  std::vector<llvm::Type*> types;
  types.reserve(all.size());
  for (const llvm::Value* argument : all) types.push_back(argument->getType());
  auto* type = llvm::FunctionType::get(result != nullptr ? result : builder.getInt64Ty(), types,
                                       /*isVarArg=*/false);
  llvm::CallInst* call = builder.CreateCall(module.getOrInsertFunction(name, type), all);
  // Tells it from a call that the source makes to a function of that name.
  call->addFnAttr(llvm::Attribute::get(builder.getContext(), kTrustedCall));
  return call;
}

llvm::Value* Entry::generic(llvm::Value* pointer) {
  return builder.CreateAddrSpaceCast(pointer, builder.getPtrTy());
}

void Entry::stop_at(llvm::Instruction& instruction, hooks::Stop why, const std::string& what) {
  llvm::Value* site = before(instruction);
  hook(hooks::kStop, {site, number(static_cast<uint64_t>(why)), text(what)});
}

void Entry::refuse(llvm::Instruction& instruction, hooks::Stop why, const std::string& what) {
  stop_at(instruction, why, what);
  if (!instruction.use_empty()) {
    instruction.replaceAllUsesWith(llvm::Constant::getNullValue(instruction.getType()));
  }
  if (instruction.isTerminator()) {
    for (llvm::BasicBlock* next : llvm::successors(&instruction)) {
      next->removePredecessor(instruction.getParent(), /*KeepOneInputPHIs=*/true);
    }
    builder.CreateUnreachable();
  }
  instruction.eraseFromParent();
}

std::vector<llvm::Instruction*> Entry::instructions() const {
  std::vector<llvm::Instruction*> all;
  for (llvm::Instruction& instruction : llvm::instructions(function)) all.push_back(&instruction);
  return all;
}

std::vector<MemoryUse> memory_uses(llvm::Instruction& instruction) {
  const auto typed = [&](unsigned operand, llvm::Type* type, llvm::Align alignment, Access kind) {
    llvm::Value* bytes =
        llvm::ConstantInt::get(llvm::Type::getInt64Ty(type->getContext()),
                               instruction.getDataLayout().getTypeStoreSize(type).getFixedValue());
    return std::vector<MemoryUse>{{&instruction.getOperandUse(operand), bytes, alignment.value(),
                                   instruction.isAtomic() ? Access::Atomic : kind}};
  };
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    return typed(0, load->getType(), load->getAlign(), Access::Read);
  }
  if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    return typed(1, store->getValueOperand()->getType(), store->getAlign(), Access::Write);
  }
  if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
    return typed(0, update->getType(), update->getAlign(), Access::Atomic);
  }
  if (auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
    return typed(0, swap->getNewValOperand()->getType(), swap->getAlign(), Access::Atomic);
  }
  std::vector<MemoryUse> uses;
  if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction)) {
    uses.push_back({&copy->getRawSourceUse(), copy->getLength(),
                    copy->getSourceAlign().valueOrOne().value(), Access::Read});
  }
  if (auto* block = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
    uses.push_back({&block->getRawDestUse(), block->getLength(),
                    block->getDestAlign().valueOrOne().value(), Access::Write});
  }
  return uses;
}

std::optional<uint64_t> size_of_own(const llvm::Value* object, const llvm::DataLayout& layout) {
  if (const auto* local = llvm::dyn_cast<llvm::AllocaInst>(object)) {
    if (const auto size = local->getAllocationSize(layout)) return size->getFixedValue();
  }
  const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(object);
  if (global == nullptr || !global->isConstant()) return std::nullopt;
  return layout.getTypeAllocSize(global->getValueType()).getFixedValue();
}

Fit static_fit(const MemoryUse& use, const llvm::DataLayout& layout) {
  llvm::APInt offset(64, 0);
  const llvm::Value* object = use.pointer->get()->stripAndAccumulateConstantOffsets(
      layout, offset, /*AllowNonInbounds=*/true);
  const auto* bytes = llvm::dyn_cast<llvm::ConstantInt>(use.bytes);
  const std::optional<uint64_t> size = size_of_own(object, layout);
  if (bytes == nullptr || !size) return Fit::Unknown;
  if (offset.ugt(*size) || bytes->getZExtValue() > *size - offset.getZExtValue()) {
    return Fit::Outside;
  }
  return use.kind == Access::Read || llvm::isa<llvm::AllocaInst>(object) ? Fit::Inside
                                                                         : Fit::Unknown;
}

}  // namespace croq::host
