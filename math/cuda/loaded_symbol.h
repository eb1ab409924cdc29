#pragma once

#include <dlfcn.h>

#include <string>

namespace math::cuda {

// A function of a library that math/discovery has loaded, or null. The plug-in does not link to
// these, so that it builds without the driver and runs without NVRTC.
template <class Function>
Function* loadedSymbol(const std::string& soname, const char* name) {
  void* library = dlopen(soname.c_str(), RTLD_NOW | RTLD_NOLOAD);
  return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

}  // namespace math::cuda
