#pragma once

// Feature levels let two versions of Muster share a cluster: nothing of a level is stored, logged
// or sent before every member supports it. docs/upgrades.md has the rules for adding one.

#include <cstdint>
#include <string>

#include "runtime/model/box.hpp"

namespace muster::runtime {

using FeatureLevel = std::uint32_t;

inline constexpr FeatureLevel first_level = 1;
inline constexpr FeatureLevel newest_level = 3;

/// A field that its type gained at `level`. While it is unset it is left out of the encoding, which
/// older versions can then read. A new alternative of a variant names its level with
/// `static constexpr FeatureLevel needs_level` instead.
template <FeatureLevel level, class T>
class Since : public Box<T> {
 public:
  using Box<T>::Box;
};

/// The lowest level at which `value` can be read. It costs as much as encoding it.
template <class T>
FeatureLevel level_of(const T& value);

/// The message for a node that is too old for its cluster's level.
inline std::string beyond_support(FeatureLevel level, FeatureLevel supported) {
  return "the cluster is at feature level " + std::to_string(level) +
         ", and this node supports only " + std::to_string(supported) +
         ": it needs a newer Muster, or a higher --max-level";
}

}  // namespace muster::runtime
