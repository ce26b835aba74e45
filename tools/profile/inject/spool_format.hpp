// How a traced process tells exastep what happened: a file of entries, which is only appended to, so that any start of
// it can be read. Both sides come from one build and the file is deleted after the run, so the layout is not a promise.
#pragma once

#include "app/trace/event.hpp"

namespace exastep::profile::trace {

/// Names the folder in which each process makes its file.
constexpr const char* spool_variable = "EXASTEP_TRACE_SPOOL";

/// What an entry's event holds.
enum class EntryType : std::uint8_t {
  event,
  text,     ///< The next name, whose `amount` bytes follow the entry.
  process,  ///< `name`; `lane` is its id, `correlation` its rank and `amount` the number of ranks.
  cuda,     ///< CUDA has started.
  gpu,      ///< `device`, `name`; `correlation` is the name of its UUID.
  push,     ///< A range begins. `correlation` is 1 more than the name of its NVTX domain, or 0.
  pop,      ///< The last range of this thread and domain ends.
  begin,    ///< As `push`, for a range that any thread may end, by the number in `amount`.
  end,
  problem,  ///< `name` tells the user what went wrong, and the remedy.
  closed,   ///< All that came before the process's end has been written.
};

struct SpoolEntry {
  EntryType type = EntryType::event;
  Event event;
};

}  // namespace exastep::profile::trace
