#include <array>

#include "python/native/functions.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): Python looks for it.
PyMODINIT_FUNC PyInit__native() {
  using namespace croq::python;
  static std::array methods = {method<load>("load"), method<verify>("verify"),
                               method<interpret>("interpret"), method<compile>("compile"),
                               PyMethodDef{}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", nullptr, -1, methods.data()};
  Object module(PyModule_Create(&definition));
  if (!module || PyModule_AddStringConstant(module.get(), "version", CROQ_VERSION) != 0)
    return nullptr;
  return module.release();
}
