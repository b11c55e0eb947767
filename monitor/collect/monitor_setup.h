// What a monitor is told of its run, and the observation that it begins from that.
#pragma once

#include "comms/process/child.h"
#include "monitor/collect/observation.h"

// The monitor's setup, in the run's folder:
//   report        as from report_begin, with what is known at the start
//   began_ns      when the launcher started
//   other_cpu_s   of processes that have already ended
//   realtime, tick_s, first_tick, planned_ticks, kernel_names
//   remedies      the Remedies that advice may name
//   monitoring    false to sample only at the start and the end
//   workers       [{rank, cars, replay, device}], where `replay` is a ReplayShape; `cars` is null
//                 in a city
//   scene         for the page data; null without monitoring
//   is_amended    whether the launcher may write the page again, for which it needs the page data
//   listener      with --serve: the descriptor of the socket, which the monitor inherits
//   pids          of those on this host; added once they are started, which is after the monitor
#define MONITOR_SETUP_FILE "monitor_setup.json"

// Waits until it is whole, or the launcher has died. NULL if it cannot be read.
json_t *monitor_setup_await(const ChildArguments *monitor);

// The members are these, then each worker, and then the launcher of each other host.
enum { MEMBER_LAUNCHER, MEMBER_MONITOR, MEMBER_FIRST_WORKER };

// The setup must outlive it.
Observation monitor_setup_observe(const json_t *setup, int launcher_pid);

size_t member_of_node(Spread spread, int32_t node);
