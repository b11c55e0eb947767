// The processes of hosts other than the monitor's: each launcher samples its own, and sends them.
#pragma once

#include "monitor/collect/observation.h"

// All zero until it begins.
typedef struct {
    Mailbox *mailbox;
    Observation observation; // the launcher, and then the workers, which the owner adds
    bool monitoring, finishing;
    uint64_t due_ns;
    Telemetry telemetry;
} RemoteSampler;

void remote_sampler_begin(RemoteSampler *sampler, Mailbox *mailbox, bool monitoring);

// Sends a sample if one is due.
void remote_sampler_poll(RemoteSampler *sampler);

// The samples from now on are fit for the final report.
void remote_sampler_finish(RemoteSampler *sampler);

// At the monitor, for the members of that rank.
void remote_sampler_receive(Observation *observation, int32_t rank, const Message *message);
