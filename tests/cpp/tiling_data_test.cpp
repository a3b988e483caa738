#include <gtest/gtest.h>

#include <cstdint>
#include <memory>

#include "exe_graph/runtime/contexts.h"

namespace toprope {
namespace {

TEST(TilingData, IsZeroAgainAfterATilingThatShortenedIt) {
  const auto data = std::make_unique<gert::TilingData>();
  const int64_t fields[] = {7, 8};
  data->Append(fields, 2);
  data->SetDataSize(sizeof fields[0]);
  const auto* next = static_cast<const int64_t*>(data->cleared().GetData());
  EXPECT_EQ(next[0], 0);
  EXPECT_EQ(next[1], 0);
}

}  // namespace
}  // namespace toprope
