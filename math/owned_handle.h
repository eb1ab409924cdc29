#pragma once

#include <memory>
#include <type_traits>

namespace math {

template <auto kRelease>
struct Releaser {
  template <class Handle>
  void operator()(Handle handle) const {
    // A destructor has nobody to tell; a failing device shows in the next checked call.
    static_cast<void>(kRelease(handle));
  }
};

// A C library's pointer-like handle, released with its scope.
template <class Handle, auto kRelease>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<kRelease>>;

// Lets a C function fill in an Owned: create(Into(owner)).
template <class Owner>
class Into {
 public:
  explicit Into(Owner& owner) : owner_(owner) {}
  ~Into() { owner_.reset(handle_); }
  Into(const Into&) = delete;
  Into& operator=(const Into&) = delete;

  operator typename Owner::pointer *() { return &handle_; }  // NOLINT(google-explicit-constructor)

 private:
  Owner& owner_;
  typename Owner::pointer handle_ = nullptr;
};

}  // namespace math
