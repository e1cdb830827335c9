#pragma once

#include <nlohmann/json.hpp>

#include "api/load.h"
#include "python/native/objects.h"

/// The functions of `pycroq._native`. `_native.pyi` gives their arguments.
namespace croq::python {

using Json = nlohmann::json;

/// A file as it was when it was loaded.
struct Program {
  api::LoadedFile file;
  /// Without a deadline.
  api::Options options;
  std::optional<double> timeout;
  bool has_chosen_target = false;

  /// Those for work that starts now.
  api::Options current_options() const;
};

// files.cpp

Object load(PyObject* module, Objects arguments);
Object verify(PyObject* module, Objects arguments);
/// What `pycroq.report.Report` is made from.
Object make_report(const FileReport& report, const api::Options& options);

// signatures.cpp

/// Its parameters, and the shape of its result in terms of theirs.
Json describe(const ir::Kernel& kernel);

// interpreted.cpp

Object interpret(PyObject* module, Objects arguments);

// compiled.cpp

Object compile(PyObject* module, Objects arguments);

}  // namespace croq::python
