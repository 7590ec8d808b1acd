#pragma once

#include <memory>

namespace muster::tls {

/// Owns one of OpenSSL's objects: `Owned<X509, X509_free>`.
template <class T, auto release>
struct Releaser {
  void operator()(T* object) const { release(object); }
};

template <class T, auto release>
using Owned = std::unique_ptr<T, Releaser<T, release>>;

}  // namespace muster::tls
