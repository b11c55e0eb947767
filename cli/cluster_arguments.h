// The options of `qfleet run` that spread it over hosts.
#pragma once

#include <argp.h>

#include "comms/transport/rendezvous.h"

typedef struct {
    const char *place, *key_path;
    double rank, size, wait_s; // NaN unless given
    PortRange ports;
} ClusterArguments;

// A child parser, whose input is a ClusterArguments.
extern const struct argp cluster_argp;

// Rank and size come from the options, or else from mpirun or srun. Without --cluster the size
// is 1.
bool cluster_arguments_resolve(const ClusterArguments *arguments, Rendezvous *rendezvous,
                               Error *error);
