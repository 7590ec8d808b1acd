#pragma once

#include <cstdint>
#include <random>

namespace muster::actors {

/// For ids and seeds that must differ between nodes and between starts. Never zero.
inline std::uint64_t draw_entropy() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>{1}(device);
}

}  // namespace muster::actors
