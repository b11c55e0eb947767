#include "cli/cluster_arguments.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "cli/command.h"
#include "comms/topology/nodes.h"

enum { OPTION_CLUSTER = 2000, OPTION_KEY, OPTION_RANK, OPTION_SIZE, OPTION_WAIT, OPTION_PORTS };
enum { USUAL_WAIT_S = 60 };

static const struct argp_option options[] = {
    {"cluster", OPTION_CLUSTER, "HOST:PORT", 0, "Run as one rank of many; rank 0 listens there", 0},
    {"c", .flags = OPTION_ALIAS | OPTION_HIDDEN}, // released, and --checkpoint would spoil it
    {"key", OPTION_KEY, "FILE", 0, "The cluster's key, from 'qfleet keygen'", 0},
    {"rank", OPTION_RANK, "N", 0, "This rank, from 0 (default: as mpirun or srun says)", 0},
    {"size", OPTION_SIZE, "N", 0, "How many ranks there are (default: likewise)", 0},
    {"wait", OPTION_WAIT, "SECONDS", 0, "How long to wait for the other ranks (default: 60)", 0},
    {"ports", OPTION_PORTS, "FIRST-LAST", 0,
     "Listen only on these ports (default: as rank 0, or any)", 0},
    {0},
};

static PortRange ports_parse(const char *text, struct argp_state *state) {
    const char *dash = strchr(text, '-');
    double first = 0;
    double last = 0;
    if (dash && text_to_number(text_format("%.*s", (int)(dash - text), text).text, &first) &&
        text_to_number(dash + 1, &last) && first == floor(first) && last == floor(last) &&
        first >= 1 && first < last && last <= UINT16_MAX)
        return (PortRange){.first = (int32_t)first, .last = (int32_t)last};
    argp_error(state,
               "--ports must be a range within 1-65535, such as 7701-7720, not '%s'; a rank needs "
               "at least 2 ports: 1 for its launcher, and 1 for each worker",
               text);
    return (PortRange){0};
}

static void arguments_check(const ClusterArguments *arguments, struct argp_state *state) {
    if (arguments->place && !arguments->key_path)
        argp_error(state, "--cluster needs --key FILE; 'qfleet keygen FILE' makes one");
    if (!arguments->place &&
        (arguments->key_path ||
         !isnan(fmax(fmax(arguments->rank, arguments->size), arguments->wait_s))))
        argp_error(state, "--key, --rank, --size and --wait need --cluster HOST:PORT");
    if (!arguments->place && arguments->ports.first)
        argp_error(state, "--ports needs --cluster HOST:PORT");
    if (isnan(arguments->rank) != isnan(arguments->size))
        argp_error(state, "give --rank and --size together");
}

static error_t option_parse(int option, char *value, struct argp_state *state) {
    ClusterArguments *arguments = state->input;
    if (option == ARGP_KEY_INIT)
        *arguments = (ClusterArguments){.rank = NAN, .size = NAN, .wait_s = NAN};
    else if (option == OPTION_CLUSTER)
        arguments->place = value;
    else if (option == OPTION_KEY)
        arguments->key_path = value;
    else if (option == OPTION_RANK)
        arguments->rank = option_number(state, "--rank", value, (Bounds){0, MAX_HOSTS - 1, true});
    else if (option == OPTION_SIZE)
        arguments->size = option_number(state, "--size", value, (Bounds){1, MAX_HOSTS, true});
    else if (option == OPTION_WAIT)
        arguments->wait_s = option_number(state, "--wait", value, (Bounds){0.1, 1e6, false});
    else if (option == OPTION_PORTS)
        arguments->ports = ports_parse(value, state);
    else if (option == ARGP_KEY_END)
        arguments_check(arguments, state);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

const struct argp cluster_argp = {.options = options, .parser = option_parse};

static bool variable_read(const char *name, double *number) {
    const char *text = getenv(name);
    return text && text_to_number(text, number);
}

// PMI is MPICH's and Intel MPI's. Slurm comes last, since their mpirun may start one step on each
// host; and a plain batch script has its two as well, but no step.
static bool launcher_ask(double *rank, double *size) {
    return (variable_read("OMPI_COMM_WORLD_RANK", rank) &&
            variable_read("OMPI_COMM_WORLD_SIZE", size)) ||
           (variable_read("PMI_RANK", rank) && variable_read("PMI_SIZE", size)) ||
           (getenv("SLURM_STEP_ID") && variable_read("SLURM_PROCID", rank) &&
            variable_read("SLURM_NTASKS", size));
}

bool cluster_arguments_resolve(const ClusterArguments *arguments, Rendezvous *rendezvous,
                               Error *error) {
    double rank = arguments->rank;
    double size = arguments->size;
    const bool is_ranked = !isnan(rank) || launcher_ask(&rank, &size);
    *rendezvous = (Rendezvous){
        .size = 1, .wait_s = isnan(arguments->wait_s) ? USUAL_WAIT_S : arguments->wait_s};
    if (!arguments->place) {
        if (is_ranked && rank == 1)
            log_line("note: without --cluster, each of the %g ranks runs a fleet of its own", size);
        return true;
    }
    if (!is_ranked)
        return FAIL(error, STATUS_USAGE,
                    "--cluster needs --rank and --size, unless mpirun or srun starts it");
    if (size > MAX_HOSTS)
        return FAIL(error, STATUS_USAGE, "%g ranks is past the limit of %d; start one on each host",
                    size, MAX_HOSTS);
    if (!(rank >= 0 && rank < size))
        return FAIL(error, STATUS_USAGE, "there is no rank %g of %g; they count from 0", rank,
                    size);
    rendezvous->is_launched = isnan(arguments->rank);
    rendezvous->rank = (int32_t)rank;
    rendezvous->size = (int32_t)size;
    rendezvous->ports = arguments->ports;
    return auth_key_load(&rendezvous->key, arguments->key_path, error) &&
           rendezvous_locate(rendezvous, arguments->place, error);
}
