#include <dlfcn.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/ExecutionEngine/JITLink/EHFrameSupport.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "host/jit.h"
#include "host/jit/passes.h"

namespace croq::host {
namespace {

namespace orc = llvm::orc;

void check(llvm::Error error) {
  if (error) throw std::runtime_error("LLVM: " + llvm::toString(std::move(error)));
}

template <typename T>
T checked(llvm::Expected<T> value) {
  check(value.takeError());
  return std::move(*value);
}

/// Keeps the first error, which LLVM would otherwise print before ending the process.
class ErrorKeeper : public llvm::DiagnosticHandler {
 public:
  bool handleDiagnostics(const llvm::DiagnosticInfo& diagnostic) override {
    if (diagnostic.getSeverity() == llvm::DS_Error && message.empty()) {
      llvm::raw_string_ostream stream(message);
      llvm::DiagnosticPrinterRawOStream printer(stream);
      diagnostic.print(printer);
    }
    return true;
  }

  std::string message;
};

/// A module on its way to an object file for this machine.
class Lowering {
 public:
  explicit Lowering(std::string_view bitcode) {
    auto keeper = std::make_unique<ErrorKeeper>();
    errors_ = keeper.get();
    context_.setDiagnosticHandler(std::move(keeper));
    module_ = checked(llvm::parseBitcodeFile({bitcode, "croq"}, context_));

    const std::string triple = llvm::sys::getProcessTriple();
    std::string problem;
    const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
    if (target == nullptr) throw std::runtime_error("LLVM: " + problem);
    llvm::TargetOptions options;
    options.EmulatedTLS = true;
    options.TrapUnreachable = true;
    options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
    machine_.reset(target->createTargetMachine(triple, "", "", options, llvm::Reloc::PIC_,
                                               std::nullopt, llvm::CodeGenOptLevel::Less));
    module_->setTargetTriple(triple);
    module_->setDataLayout(machine_->createDataLayout());
  }

  llvm::Module& module() { return *module_; }

  std::string object() {
    llvm::raw_string_ostream problems(errors_->message);
    llvm::SmallString<0> bytes;
    if (!llvm::verifyModule(*module_, &problems)) {
      llvm::raw_svector_ostream stream(bytes);
      llvm::legacy::PassManager passes;
      machine_->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile);
      passes.run(*module_);
    }
    if (!errors_->message.empty()) throw std::runtime_error("LLVM: " + errors_->message);
    return std::string(bytes);
  }

 private:
  llvm::LLVMContext context_;
  ErrorKeeper* errors_;
  std::unique_ptr<llvm::Module> module_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

/// Removes a list of constructors or destructors, and returns its functions by priority.
std::vector<llvm::Constant*> take_list(llvm::Module& module, const char* name) {
  llvm::GlobalVariable* list = module.getNamedGlobal(name);
  if (list == nullptr) return {};
  std::multimap<uint64_t, llvm::Constant*> ordered;
  for (const llvm::Use& use : list->getInitializer()->operands()) {
    auto* entry = llvm::cast<llvm::Constant>(use.get());
    ordered.emplace(llvm::cast<llvm::ConstantInt>(entry->getOperand(0))->getZExtValue(),
                    llvm::cast<llvm::Constant>(entry->getOperand(1)));
  }
  list->eraseFromParent();
  std::vector<llvm::Constant*> functions;
  functions.reserve(ordered.size());
  for (const auto& [priority, function] : ordered) functions.push_back(function);
  return functions;
}

/// Does what a program's start-up files and the loader would.
void add_initialiser(llvm::Module& module) {
  llvm::IRBuilder<> builder(module.getContext());
  auto* type = llvm::FunctionType::get(builder.getVoidTy(), /*isVarArg=*/false);
  auto* initialiser =
      llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, kInitialiserSymbol, module);
  initialiser->setUWTableKind(llvm::UWTableKind::Default);
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", initialiser));
  for (llvm::Constant* destructor : take_list(module, "llvm.global_dtors")) {
    builder.CreateCall(
        module.getOrInsertFunction("atexit", builder.getInt32Ty(), builder.getPtrTy()), destructor);
  }
  for (llvm::Constant* constructor : take_list(module, "llvm.global_ctors")) {
    builder.CreateCall(type, constructor);
  }
  builder.CreateRetVoid();
  if (llvm::GlobalVariable* handle = module.getNamedGlobal("__dso_handle")) {
    handle->setInitializer(llvm::Constant::getNullValue(handle->getValueType()));
  }
}

class OrcCode : public LinkedCode {
 public:
  OrcCode()
      : session_(checked(orc::SelfExecutorProcessControl::Create(
            nullptr, std::make_unique<orc::InPlaceTaskDispatcher>()))),
        linker_(session_),
        library_(session_.createBareJITDylib("croq")) {
    linker_.addPlugin(std::make_unique<orc::EHFrameRegistrationPlugin>(
        session_, std::make_unique<llvm::jitlink::InProcessEHFrameRegistrar>()));
  }
  ~OrcCode() override { llvm::consumeError(session_.endSession()); }
  OrcCode(const OrcCode&) = delete;
  OrcCode& operator=(const OrcCode&) = delete;

  void add(std::string_view object, const std::map<std::string, void*>& symbols) {
    orc::SymbolMap addresses;
    for (const auto& [name, address] : symbols) {
      addresses[session_.intern(name)] = {orc::ExecutorAddr::fromPtr(address),
                                          llvm::JITSymbolFlags::Exported};
    }
    check(library_.define(orc::absoluteSymbols(std::move(addresses))));
    check(linker_.add(library_, llvm::MemoryBuffer::getMemBufferCopy(object)));
  }

  void* find(const std::string& name) override {
    auto symbol = session_.lookup({&library_}, name);
    if (symbol) return symbol->getAddress().toPtr<void*>();
    check(llvm::handleErrors(symbol.takeError(), [](const orc::SymbolsNotFound&) {}));
    return nullptr;
  }

 private:
  orc::ExecutionSession session_;
  orc::ObjectLinkingLayer linker_;
  orc::JITDylib& library_;
};

void* find_in_process(const std::string& name) {
  // The C library links these two statically into each program.
  if (name == "atexit") return reinterpret_cast<void*>(static_cast<int (*)(void (*)())>(::atexit));
  if (name == "at_quick_exit") {
    return reinterpret_cast<void*>(static_cast<int (*)(void (*)())>(::at_quick_exit));
  }
  return ::dlsym(RTLD_DEFAULT, name.c_str());
}

class LlvmJit : public Jit {
 public:
  LlvmJit() {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::InitializeNativeTargetAsmParser();
  }

  std::string lower_program(std::string_view bitcode) const override {
    Lowering lowering(bitcode);
    add_initialiser(lowering.module());
    return lowering.object();
  }

  std::string lower_device_code(std::string_view bitcode,
                                std::string_view runtime_directory) const override {
    Lowering lowering(bitcode);
    confine_device_code(lowering.module(), runtime_directory);
    return lowering.object();
  }

  Linking link(std::string_view object,
               const std::map<std::string, void*>& symbols) const override {
    using llvm::object::SymbolRef;
    Linking linking;
    std::map<std::string, void*> imports;
    const auto file = checked(llvm::object::ObjectFile::createObjectFile({object, "croq"}));
    for (const SymbolRef& symbol : file->symbols()) {
      const uint32_t flags = checked(symbol.getFlags());
      const std::string name = checked(symbol.getName()).str();
      if ((flags & SymbolRef::SF_Undefined) == 0 || name.empty()) continue;
      if (name == "_GLOBAL_OFFSET_TABLE_") continue;
      const auto given = symbols.find(name);
      imports[name] = given != symbols.end() ? given->second : find_in_process(name);
      if (imports[name] == nullptr && (flags & SymbolRef::SF_Weak) == 0) {
        linking.missing.push_back(llvm::demangle(name));
      }
    }
    if (!linking.missing.empty()) return linking;
    auto code = std::make_unique<OrcCode>();
    code->add(object, imports);
    linking.code = std::move(code);
    return linking;
  }
};

}  // namespace
}  // namespace croq::host

extern "C" [[gnu::visibility("default")]] const croq::host::Jit* croq_jit() {
  static const croq::host::LlvmJit jit;
  return &jit;
}
