#include "monitor/collect/remote_sampler.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "comms/transport/network.h"

void outpost_begin(Outpost *outpost, Mailbox *mailbox, bool monitoring) {
    outpost->mailbox = mailbox;
    outpost->monitoring = monitoring;
    outpost->observation = observation_begin(clock_now_ns());
    observation_add(&outpost->observation, ROLE_LAUNCHER, getpid());
}

void outpost_tend(Outpost *outpost) {
    if (!outpost->mailbox || clock_now_ns() < outpost->due_ns)
        return;
    const bool thorough = outpost->finishing && !outpost->telemetry.is_final;
    const bool goes_on = outpost->monitoring || outpost->finishing;
    outpost->due_ns = goes_on ? clock_now_ns() + TELEMETRY_PERIOD_NS : CLOCK_NEVER;
    Observation *observation = &outpost->observation;
    observation_sample(observation, thorough);
    Sighting *sightings = memory_allocate(observation->member_count, sizeof *sightings);
    for (size_t i = 0; i < observation->member_count; i++) {
        const Member *member = &observation->members[i];
        sightings[i] = (Sighting){member->process, member->cpu_percent, member->alive,
                                  network_round_trip_ms(outpost->mailbox->network, NODE_LAUNCHER)};
    }
    mailbox_send(outpost->mailbox, NODE_MONITOR, MESSAGE_PROCESSES, 0, sightings,
                 observation->member_count * sizeof *sightings);
    free(sightings);
    outpost->telemetry.is_final = outpost->finishing;
    telemetry_publish(&outpost->telemetry, outpost->mailbox);
}

void outpost_finish(Outpost *outpost) {
    outpost->finishing = true;
    outpost->due_ns = 0;
}

void outpost_receive(Observation *observation, int32_t rank, const Message *message) {
    size_t workers = 0;
    for (Member *member = observation->members;
         member < observation->members + observation->member_count; member++) {
        if (member->rank != rank)
            continue;
        const size_t at = (member->role == ROLE_WORKER ? ++workers : 0) * sizeof(Sighting);
        if (at + sizeof(Sighting) <= message->size)
            memcpy(&member->sighting, (const char *)message->payload + at, sizeof(Sighting));
    }
}
