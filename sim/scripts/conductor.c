#include "sim/scripts/conductor.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "comms/process/stop_signals.h"
#include "comms/process/subprocess.h"
#include "sim/scenario/scenario.h"

#define LEAST_TIMEOUT_S 10 // in which it can say where a script is stuck

bool conductor_start(Conductor *conductor, const char *python, bool prints_to_errors,
                     Error *error) {
    Path start;
    int ends[2];
    if (!scenario_find_python("scripts/start.py", &start, error))
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return FAIL(error, STATUS_FAILED, "cannot make a socket: %s", strerror(errno));
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    char program[PATH_MAX];
    if (realpath("/proc/self/exe", program))
        setenv("QFLEET", program, 1); // for qfleet.Route.from_nodes
    const Text descriptor = text_format("%d", ends[1]);
    const int outputs[] = {prints_to_errors ? STDERR_FILENO : STDOUT_FILENO, STDERR_FILENO};
    sigset_t none;
    sigemptyset(&none);
    stop_signals_block();
    const int failure =
        subprocess_start((const char *[]){python, start.text, "conductor", descriptor.text, NULL},
                         &none, outputs, &conductor->pid);
    close(ends[1]);
    conductor->socket = ends[0];
    if (failure) {
        close(ends[0]);
        *conductor = (Conductor){0};
        return FAIL(error, STATUS_UNAVAILABLE, "cannot run '%s': %s; name a Python with --python",
                    python, strerror(failure));
    }
    return true;
}

// False if a signal or the deadline comes first. Only for a signal is the error filled.
static bool message_await(const Conductor *conductor, double timeout_s, Error *error) {
    const sigset_t stops = stop_signal_set();
    struct pollfd sources[] = {{.fd = signalfd(-1, &stops, SFD_CLOEXEC), .events = POLLIN},
                               {.fd = conductor->socket, .events = POLLIN}};
    const struct timespec timeout = clock_to_timespec((uint64_t)(timeout_s * 1e9));
    struct signalfd_siginfo received = {0};
    ppoll(sources, COUNT_OF(sources), timeout_s > 0 ? &timeout : NULL, NULL);
    const bool is_stopped =
        sources[0].revents && read(sources[0].fd, &received, sizeof received) > 0;
    close(sources[0].fd);
    return stop_signal_check(is_stopped ? (int)received.ssi_signo : 0, error) && sources[1].revents;
}

// NULL if it has ended without one.
static json_t *message_read(const Conductor *conductor) {
    return json_loadfd(conductor->socket, JSON_DISABLE_EOF_CHECK, NULL);
}

static bool message_check(const json_t *message, Error *error) {
    const bool is_lack = json_is_true(json_object_get(message, "is_lack"));
    return !json_object_get(message, "message") ||
           FAIL(error, is_lack ? STATUS_UNAVAILABLE : STATUS_FAILED, "%s",
                json_get_text(message, "message"));
}

json_t *conductor_await_plan(Conductor *conductor, const json_t *brief, Error *error) {
    char *line = json_print_to_text(brief, json_print_line);
    file_write_all(conductor->socket, line, strlen(line)); // if it has ended, reading says why
    free(line);
    if (!message_await(conductor, 0, error))
        return NULL;
    json_t *plan = message_read(conductor);
    if (plan ? message_check(plan, error)
             : FAIL(error, STATUS_FAILED, "Python ended before the scripts had started"))
        return plan;
    json_decref(plan);
    return NULL;
}

bool conductor_finish(Conductor *conductor, double timeout_s, Error *ending) {
    Error stop = {0};
    shutdown(conductor->socket, SHUT_WR);
    if (!message_await(conductor, timeout_s > 0 ? fmax(timeout_s, LEAST_TIMEOUT_S) : 0, &stop)) {
        log_line("note: the scripts were killed, since they %s",
                 stop.status ? "were interrupted again"
                             : "did not end within run.program_timeout of the run");
        return false;
    }
    json_t *message = message_read(conductor);
    const bool is_aftermath =
        ending->message[0] && json_is_true(json_object_get(message, "is_late"));
    const bool replaces = !is_aftermath && !message_check(message, ending);
    json_decref(message);
    return replaces;
}

void conductor_end(Conductor *conductor) {
    if (!conductor->pid)
        return;
    kill(conductor->pid, SIGKILL); // first, in case it has yet to make its group
    kill(-conductor->pid, SIGKILL);
    waitpid(conductor->pid, NULL, 0);
    close(conductor->socket);
    *conductor = (Conductor){0};
}
