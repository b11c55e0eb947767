// Sums the scores of a shard's cars.
#pragma once

#include "sim/core/contacts.h"

// Adds what `contacts` has found. Fails, with the totals filled in, if a car's state is not finite.
bool tally_shard(const Job *job, Block block, Shard *shard, const Contacts *contacts,
                 FleetTotals *totals, Error *error);

// That failure alone, from the scores as they were last pulled.
bool tally_check_states(const Job *job, Block block, const Shard *shard, Error *error);
