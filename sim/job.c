#include "sim/job.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"

static bool array_write(FILE *file, const void *array, int32_t count, size_t size) {
    return !count || fwrite(array, size, (size_t)count, file) == (size_t)count;
}

static void *array_read(FILE *file, int32_t count, size_t size, bool *ok) {
    void *array = memory_allocate((size_t)count, size);
    *ok = *ok && fread(array, size, (size_t)count, file) == (size_t)count;
    return array;
}

bool job_save(const Job *job, const char *folder, Error *error) {
    const Topology *topology = &job->plan.topology;
    FILE *file = fopen(path_join(folder, "job").text, "wbe");
    bool ok = file && array_write(file, job, 1, sizeof *job) &&
              array_write(file, job->route.waypoints, job->model.route.waypoint_count,
                          sizeof(Waypoint)) &&
              array_write(file, job->knots, job->model.leader.knot_count, sizeof(Knot)) &&
              array_write(file, topology->edges, topology->edge_count, sizeof(Edge));
    ok = file && fclose(file) == 0 && ok;
    return ok || FAIL(error, STATUS_FAILED, "cannot write in %s: %s", folder, strerror(errno));
}

bool job_load(Job *job, const char *folder, Error *error) {
    Topology *topology = &job->plan.topology;
    FILE *file = fopen(path_join(folder, "job").text, "rbe");
    bool ok = file && fread(job, sizeof *job, 1, file) == 1;
    if (ok) {
        job->route.points = NULL;
        job->route.waypoints =
            array_read(file, job->model.route.waypoint_count, sizeof(Waypoint), &ok);
        job->knots = array_read(file, job->model.leader.knot_count, sizeof(Knot), &ok);
        topology->edges = array_read(file, topology->edge_count, sizeof(Edge), &ok);
    } else {
        *job = (Job){0};
    }
    if (file)
        fclose(file);
    return ok || FAIL(error, STATUS_FAILED, "cannot read the job in %s", folder);
}

void job_free(Job *job) {
    route_free(&job->route);
    free(job->knots);
    free(job->plan.topology.edges);
    *job = (Job){0};
}
