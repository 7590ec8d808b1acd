#pragma once

#include <openssl/x509_vfy.h>

#include "tls/owned.hpp"

namespace muster::tls {

/// X509_V_OK if `trusted` vouches for the certificate now, by way of any of `chain`.
inline int verify(X509_STORE* trusted, X509* certificate, STACK_OF(X509) * chain) {
  const Owned<X509_STORE_CTX, X509_STORE_CTX_free> check{X509_STORE_CTX_new()};
  if (!check || X509_STORE_CTX_init(check.get(), trusted, certificate, chain) != 1)
    return X509_V_ERR_OUT_OF_MEM;
  if (X509_verify_cert(check.get()) == 1) return X509_V_OK;
  const int error = X509_STORE_CTX_get_error(check.get());
  return error != X509_V_OK ? error : X509_V_ERR_UNSPECIFIED;
}

}  // namespace muster::tls
