// What front ends tell the checker, as the text of an operation (`Builder.mark` in Python). Nothing else reads it.
#pragma once

#include <string_view>

namespace toprope::check::mark {

// On a Load, what its mask leaves out is garbage; on a constant, all of it is.
inline constexpr std::string_view kGarbage = "garbage";
// On a Load, what its mask leaves out is undefined in the language, but zero with the vendor's compiler.
inline constexpr std::string_view kUnspecified = "unspecified";
// On an Offset from a parameter, whose memory starts as garbage.
inline constexpr std::string_view kWorkspace = "workspace";
// On anything, followed by sizes: the chip cuts the operations after it into tiles of that shape.
inline constexpr std::string_view kVectorTile = "vector tile";
// On a scalar bool, followed by a description of a tensor: if it is true, a write was clipped to that tensor.
inline constexpr std::string_view kOverhang = "overhang ";

}  // namespace toprope::check::mark
