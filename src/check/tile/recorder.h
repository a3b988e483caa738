// Listens to one launch of an instrumented tile program: bounds and garbage as it runs, and races at its end.
#pragma once

#include "check/finding.h"
#include "check/overlaps.h"
#include "check/tile/instrument.h"
#include "check/tile/overwrites.h"
#include "ir/origins.h"
#include "tile/watch.h"

namespace toprope::check {

inline Site site_of(const ir::Op& op) { return {op.where->file.c_str(), op.where->line}; }

class Recorder final : public tile::Watcher {
 public:
  Recorder(const ir::Function& original, const ir::Origins& origins, const Instrumented& instrumented,
           const tile::Launch<>& launch, Findings& findings);

  void tell(int probe, int64_t value) override;
  void touch(uint64_t begin, uint64_t end) override;

  // Also after a fault has stopped the launch.
  void finish();

 private:
  // A program, or an iteration of a parallel loop. Two with one `loop` may run at the same time.
  struct Strand {
    uint32_t parent;
    uint32_t loop;  // one run of it; the grid is 0
    uint32_t depth;
    uint32_t number;  // of the program or the iteration
  };

  // The grid, or a parallel loop that is running.
  struct Open {
    uint32_t loop = 0;
    uint32_t begun = 0;
    uint32_t strand = 0;
  };

  // One run of a load, a store or an atomic.
  struct Event {
    const ir::Op* op;
    bool overwrites = false;  // gives another value to something that the launch stored before
  };

  bool may_race(const ir::Op& access) const;
  void end_access();
  void join_last_touches();
  void report_stray(uint64_t begin, uint64_t end);
  void report_overhang(const ir::Op& op);
  void report_garbage(const ir::Op& op, int64_t shadow);
  void judge(const Encounter& encounter);
  std::string locate(Finding& finding, const ir::Op& op, uint64_t begin, uint64_t end) const;
  std::string program_name(uint32_t number) const;
  std::string in_program() const;

  const ir::Function& original_;
  const ir::Origins& origins_;
  const Instrumented& instrumented_;
  const tile::Launch<>& launch_;
  Findings& findings_;

  std::vector<bool> may_race_;  // by probe
  bool has_handshakes_ = false;
  uint32_t loops_ = 0;
  std::vector<Open> open_;  // the innermost is last
  std::vector<Strand> strands_{1};
  std::vector<Event> events_;
  std::vector<Touch> touches_;
  Overwrites overwrites_;

  // Of the access that is under way.
  Event event_{};
  bool records_ = false;
  size_t first_touch_ = 0;
  const tile::Argument* argument_ = nullptr;  // the first that it may derive from
  uint64_t stray_begin_ = 0;
  uint64_t stray_end_ = 0;
};

}  // namespace toprope::check
