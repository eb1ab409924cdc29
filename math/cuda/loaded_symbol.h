#pragma once

#include <dlfcn.h>

#include <string>
#include <type_traits>

namespace math::cuda {

// A function of a library that math/discovery has loaded, or null. The plug-in does not link to
// these, so that it builds without the driver and runs without NVRTC.
template <class Function>
Function* loadedSymbol(const std::string& soname, const char* name) {
  void* library = dlopen(soname.c_str(), RTLD_NOW | RTLD_NOLOAD);
  return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

template <class A, class B>
constexpr bool kPassedAlike = sizeof(std::remove_cv_t<A>[1]) == sizeof(std::remove_cv_t<B>[1]) &&
                              std::is_pointer_v<A> == std::is_pointer_v<B>;

template <class OurResult, class... Ours, class Result, class... Theirs>
constexpr bool passesAlike(OurResult (*)(Ours...), Result (*)(Theirs...)) {
  return kPassedAlike<OurResult, Result> && (kPassedAlike<Ours, Theirs> && ...);
}

// Compares a pointer that we have declared with the function in its library's own header.
#define CHECK_AGAINST_HEADER(pointer, name) \
  static_assert(passesAlike(decltype(pointer){}, decltype(&name){}))

}  // namespace math::cuda
