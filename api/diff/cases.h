#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/code_generator.h"
#include "api/diff/diff.h"
#include "difftest/prepare.h"
#include "difftest/rule.h"
#include "interp/device_code.h"

namespace croq::api {

/// Edited code may be wrong in more ways than generated code, and gets more cases.
enum class Author : uint8_t { Croq, User };

/// Makes the job for one file: its cases, by interpreting its kernels, and its libraries.
class UnitMaker {
 public:
  UnitMaker(LoadedFile& file, const Options& options, EntryChecks checks = EntryChecks::Inferred);

  interp::DeviceCode* device_code() const { return device_code_.get(); }
  interp::RunOptions run_options() const;
  /// With no libraries and no compiled kernels.
  difftest::Unit empty_unit() const;

  /// With no cases. `tolerance` is that of `--tolerance`.
  difftest::CompiledKernel compiled_kernel_for(const ir::Kernel& kernel,
                                               std::optional<double> tolerance) const;

  /// `given` itself if it has every dimension; otherwise several small ones that agree with it.
  std::vector<Scenario> scenarios_for(const ir::Kernel& kernel, const Scenario& given) const;
  /// A case for each of those. One in which the interpreter finds a fault gives no case, and its
  /// findings are added to the file's report. Nor does one that the entry checks refuse. Further
  /// cases vary the data within the contract.
  std::vector<difftest::Case> whole_cases(const ir::Kernel& kernel, const difftest::Rule& rule,
                                          const Scenario& given, Author author);
  /// Cases for edited code, on inputs that owe nothing to the options.
  std::vector<difftest::Case> free_cases(const ir::Kernel& kernel, const difftest::Rule& rule);

  /// The scenario must give every dimension.
  difftest::Stimulus stimulus_for(const ir::Kernel& kernel, const Scenario& scenario) const;
  /// A case that is checked on a few blocks if it is large. None after a fault.
  std::optional<difftest::Case> large_case(const ir::Kernel& kernel, const difftest::Rule& rule,
                                           difftest::Stimulus stimulus);

  /// Throws `UsageError` if the backend cannot express a kernel.
  std::string source_of(const std::vector<const ir::Kernel*>& kernels,
                        std::vector<codegen::LaunchSurvey>* survey = nullptr);
  codegen::Compiled compile(std::string_view source, codegen::Artifact artifact) const;
  /// Source that needs the user's headers is always compiled now.
  difftest::Library library_of(std::string source, Compile when) const;
  /// The same for an edited file. Throws `UsageError` if it does not declare the kernel as it is.
  difftest::Library native_library(const ir::Kernel& kernel, const std::string& path,
                                   std::string source, Compile when) const;

 private:
  interp::GivenInputs given_with(const Scenario& scenario) const;
  std::vector<Scenario> scenarios_for(const ir::Kernel& kernel, const interp::GivenInputs& given,
                                      Author author) const;
  /// Adds those that the kernel and its entry checks accept.
  void add_accepted(const ir::Kernel& kernel, const difftest::Rule& rule, interp::GivenInputs given,
                    const std::vector<Scenario>& scenarios, std::vector<difftest::Case>& cases);
  bool keeps_values(const ir::Kernel& kernel, const difftest::Rule& rule);
  /// Why generated code would refuse these arguments, if it would.
  std::optional<Finding> refusal(const ir::Kernel& kernel, const difftest::Stimulus& stimulus);
  void add_findings(Findings findings);

  LoadedFile& file_;
  const Options& options_;
  CodeGenerator generator_;
  std::unique_ptr<interp::DeviceCode> device_code_;
  /// The file as a machine without its headers would compile it.
  std::optional<ir::Module> alone_;
};

/// Whether the interpreter runs such a case whole.
bool is_small(const difftest::Case& work);

/// Whether a `requires` speaks of the elements of a tensor.
bool constrains_data(const ir::Kernel& kernel);

/// The same, but with the data that a contract governs spread evenly, as real data is. Data that is
/// meant to find faults has empty segments and repeated indices, which say little about speed.
Scenario for_timing(const ir::Kernel& kernel, Scenario scenario);

/// The kernel's outputs, as a peer lists them.
std::vector<difftest::Output> outputs_of(const ir::Kernel& kernel, const difftest::Case& work);
/// Holds edited code to the generated code in this library, if the interpreter ran only a part of
/// the last case.
void add_generated_peer(const ir::Kernel& kernel, size_t library, difftest::CompiledKernel& edited);

/// The options' scenario, but for its shape and blocks.
Scenario without_shape(Scenario scenario);

}  // namespace croq::api
