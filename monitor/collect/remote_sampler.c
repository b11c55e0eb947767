#include "monitor/collect/remote_sampler.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "comms/transport/network.h"

void remote_sampler_begin(RemoteSampler *sampler, Mailbox *mailbox, bool monitoring) {
    sampler->mailbox = mailbox;
    sampler->monitoring = monitoring;
    sampler->observation = observation_begin(clock_now_ns());
    observation_add(&sampler->observation, ROLE_LAUNCHER, getpid());
}

void remote_sampler_poll(RemoteSampler *sampler) {
    if (!sampler->mailbox || clock_now_ns() < sampler->due_ns)
        return;
    const bool thorough = sampler->finishing && !sampler->telemetry.is_final;
    const bool goes_on = sampler->monitoring || sampler->finishing;
    sampler->due_ns = goes_on ? clock_now_ns() + TELEMETRY_PERIOD_NS : CLOCK_NEVER;
    Observation *observation = &sampler->observation;
    observation_sample(observation, thorough);
    RemoteSample *samples = memory_allocate(observation->member_count, sizeof *samples);
    for (size_t i = 0; i < observation->member_count; i++) {
        const Member *member = &observation->members[i];
        samples[i] =
            (RemoteSample){member->process, member->cpu_percent, member->alive,
                           network_round_trip_ms(sampler->mailbox->network, NODE_LAUNCHER)};
    }
    mailbox_send(sampler->mailbox, NODE_MONITOR, MESSAGE_PROCESSES, 0, samples,
                 observation->member_count * sizeof *samples);
    free(samples);
    sampler->telemetry.is_final = sampler->finishing;
    telemetry_publish(&sampler->telemetry, sampler->mailbox);
}

void remote_sampler_finish(RemoteSampler *sampler) {
    sampler->finishing = true;
    sampler->due_ns = 0;
}

void remote_sampler_receive(Observation *observation, int32_t rank, const Message *message) {
    size_t workers = 0;
    for (Member *member = observation->members;
         member < observation->members + observation->member_count; member++) {
        if (member->rank != rank)
            continue;
        const size_t at = (member->role == ROLE_WORKER ? ++workers : 0) * sizeof(RemoteSample);
        if (at + sizeof(RemoteSample) <= message->size)
            memcpy(&member->remote, (const char *)message->payload + at, sizeof(RemoteSample));
    }
}
