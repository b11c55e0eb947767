// A bare ZeroMQ ring: at 20 Hz, on one clock, every process sends 64 bytes to the next and receives
// from the one before. Usage: ring FOLDER PROCESSES TICKS. Prints each latency, in milliseconds.

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zmq.h>

#include "base/clock.h"

static void *socket_for(void *context, int type, const char *folder, long node) {
    char endpoint[200];
    snprintf(endpoint, sizeof endpoint, "ipc://%s/%ld", folder, node);
    void *socket = zmq_socket(context, type);
    (type == ZMQ_PULL ? zmq_bind : zmq_connect)(socket, endpoint);
    return socket;
}

static void node_run(const char *folder, long node, long nodes, long ticks, uint64_t start_ns) {
    void *context = zmq_ctx_new();
    void *in = socket_for(context, ZMQ_PULL, folder, node);
    void *out = socket_for(context, ZMQ_PUSH, folder, (node + 1) % nodes);
    double *latencies_ms = calloc((size_t)ticks, sizeof *latencies_ms);
    for (long tick = 0; tick <= ticks; tick++) { // the last is only a wait, for all to finish
        const struct timespec due = clock_to_timespec(start_ns + (uint64_t)tick * 50 * NS_PER_MS);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        if (tick == ticks)
            break;
        uint64_t message[8] = {clock_now_ns()};
        zmq_send(out, message, sizeof message, 0);
        zmq_recv(in, message, sizeof message, 0);
        latencies_ms[tick] = 1e3 * clock_seconds_between(message[0], clock_now_ns());
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (long tick = 0; tick < ticks; tick++)
        printf("%f\n", latencies_ms[tick]);
    free(latencies_ms);
    zmq_close(in);
    zmq_close(out);
    zmq_ctx_term(context);
}

int main(int argc, char **argv) {
    const long nodes = strtol(argv[2], NULL, 10);
    const uint64_t start_ns = clock_now_ns() + 2 * NS_PER_S;
    for (long node = 0; node < nodes; node++) {
        if (fork() == 0) {
            node_run(argv[1], node, nodes, strtol(argv[3], NULL, 10), start_ns);
            return 0;
        }
    }
    while (wait(NULL) > 0)
        continue;
}
