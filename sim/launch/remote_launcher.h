// The launcher of any rank but 0. It needs no scenario and writes no report: it gets the job from
// rank 0, starts and watches its share of the workers, samples them, and carries their messages.
#pragma once

#include "comms/transport/rendezvous.h"

// This process becomes that launcher. Returns how the run ended, as rank 0 says or as it lost it.
Error remote_launcher_run(const Rendezvous *given);
