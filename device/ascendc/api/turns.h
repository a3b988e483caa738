// Cores that take turns in the order of their numbers, so that atomic sums come out the same in every run.
#pragma once

#include "ascendc/api/handshakes.h"

namespace AscendC {

// The workspace has a block for each core. It holds counts afterwards.
template <class Flags = int32_t>
TOPROPE_INLINE void InitDetermineComputeWorkspace(const GlobalTensor<Flags>& workspace,
                                                  const LocalTensor<Flags>& /*work*/, TOPROPE_SITE) {
  *impl::Handshake::at(TOPROPE_CALL(InitDetermineComputeWorkspace, Flags),
                       workspace.at + GetBlockIdx() * impl::kBlockBytes) = {};
  impl::sync_all(site);
}

template <class Flags = int32_t>
TOPROPE_INLINE void WaitPreBlock(const GlobalTensor<Flags>& workspace, const LocalTensor<Flags>& /*work*/,
                                 TOPROPE_SITE) {
  if (GetBlockIdx() > 0) impl::pass_flag<false>(TOPROPE_CALL(WaitPreBlock, Flags), workspace.at, GetBlockIdx() - 1, 0);
}

template <class Flags = int32_t>
TOPROPE_INLINE void NotifyNextBlock(const GlobalTensor<Flags>& workspace, const LocalTensor<Flags>& /*work*/,
                                    TOPROPE_SITE) {
  if (GetBlockIdx() + 1 == GetBlockNum() * GetSubBlockNum()) return;
  impl::pass_flag<true>(TOPROPE_CALL(NotifyNextBlock, Flags), workspace.at, GetBlockIdx(), 0);
}

}  // namespace AscendC
