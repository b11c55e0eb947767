// Messages to standard error. A thread writes them from a bounded queue, so a stalled terminal
// never delays a tick. Lines that find the queue full are counted, and the count is printed.
#pragma once

#include "base/error.h"

void log_start(void);

// Writes what is queued, waiting at most a second for it.
void log_stop(void);

PRINTF_LIKE(1) void log_line(const char *format, ...);

// A line that the next one overwrites; nothing unless standard error is a terminal.
PRINTF_LIKE(1) void log_progress(const char *format, ...);
