#include "sim/calibration/least_squares.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

enum { MOST_STEPS = 40, RESIDUAL = PARAMETER_COUNT };
#define NUDGE 0.005    // of a place: far above the rounding of float32, and still nearly straight
#define PULL (1.0 / 9) // as if each were known beforehand to within a factor of 20

// A row for each parameter, whose last column is the right-hand side.
typedef double Equations[PARAMETER_COUNT][PARAMETER_COUNT + 1];

typedef struct {
    Equations shared;
    double of_starts[MOST_STRETCHES][START_PARAMETERS][PARAMETER_COUNT + 1];
} Slopes;

typedef struct {
    Parameter parameter;
    int below, above; // lanes
    double per_place;
} Probe;

static double parameter_place(Parameter parameter, double value) {
    return asinh(value / parameter_specs[parameter].knee);
}

static double parameter_value(Parameter parameter, double place) {
    return sinh(place) * parameter_specs[parameter].knee;
}

static double value_moved(const Estimate *estimate, Parameter parameter, double by) {
    const double place = parameter_place(parameter, estimate->car.of[parameter]) + by;
    return fmin(fmax(parameter_value(parameter, place), parameter_specs[parameter].least),
                estimate->most.of[parameter]);
}

// Returns how many parameters are free.
static int tile_fill(const Estimate *estimate, Candidate tile[TILE_LANES], Probe *probes) {
    for (int lane = 0; lane < TILE_LANES; lane++)
        tile[lane] = estimate->car;
    int count = 0;
    int lane = 0;
    for (Parameter p = 0; p < PARAMETER_COUNT; p++) {
        if (!estimate->is_free[p])
            continue;
        const bool has_room = estimate->car.of[p] < estimate->most.of[p];
        Probe probe = {.parameter = p};
        if (has_room)
            tile[probe.above = ++lane].of[p] = value_moved(estimate, p, NUDGE);
        if (!has_room || !parameter_specs[p].is_linear)
            tile[probe.below = ++lane].of[p] = value_moved(estimate, p, -NUDGE);
        const double span = parameter_place(p, tile[probe.above].of[p]) -
                            parameter_place(p, tile[probe.below].of[p]);
        probe.per_place = span > 1e-6 ? 1 / span : 0;
        probes[count++] = probe;
    }
    return count;
}

void estimate_evaluate(const Estimate *estimate, Residuals *residuals) {
    Candidate tile[TILE_LANES];
    Probe probes[PARAMETER_COUNT];
    tile_fill(estimate, tile, probes);
    residuals_compute(residuals, tile, &estimate->starts);
}

// The normal equations of some rows.
static void rows_sum(const Residuals *residuals, Stretch rows, const Probe *probes, int count,
                     Equations sums) {
    Equations packed = {0}; // by probe, with the residual next to them
    for (Channel channel = 0; channel < residuals->end_channel; channel++) {
        for (size_t row = rows.first; residuals->log->samples[channel] && row < rows.end; row++) {
            if (isnan(residuals->log->rows[row].measured[channel]))
                continue;
            const float *lanes = residuals->residuals.of[channel][row].of;
            const double weight =
                residuals->trust[channel][row] * noise_weight(residuals->noise[channel]);
            double slopes[PARAMETER_COUNT + 1];
            for (int i = 0; i < count; i++) {
                const double change = lanes[probes[i].below] - lanes[probes[i].above];
                // A heading's residual that wraps between the lanes says nothing.
                slopes[i] = channel == CHANNEL_HEADING && fabs(change) > M_PI
                                ? 0
                                : change * probes[i].per_place;
            }
            slopes[count] = lanes[0];
            for (int i = 0; i < count; i++)
                for (int j = i; slopes[i] != 0 && j <= count; j++)
                    packed[i][j] += weight * slopes[i] * slopes[j];
        }
    }
    for (int i = 0; i < count; i++) {
        sums[probes[i].parameter][RESIDUAL] = packed[i][count];
        for (int j = 0; j < count; j++)
            sums[probes[i].parameter][probes[j].parameter] = packed[MIN(i, j)][MAX(i, j)];
    }
}

// One step of Gauss and Jordan's elimination, which needs no pivoting for these equations.
static void eliminate(Equations equations, int pivot) {
    const double size = equations[pivot][pivot];
    for (int j = 0; j <= RESIDUAL; j++)
        equations[pivot][j] /= size;
    for (int i = 0; i < PARAMETER_COUNT; i++) {
        const double factor = equations[i][pivot];
        for (int j = 0; i != pivot && j <= RESIDUAL; j++)
            equations[i][j] -= factor * equations[pivot][j];
    }
}

// Each stretch's start is eliminated from its own equations, so any number of pauses is cheap.
static void slopes_find(const Estimate *estimate, const Residuals *residuals, Slopes *slopes) {
    Candidate tile[TILE_LANES];
    Probe probes[PARAMETER_COUNT];
    const int count = tile_fill(estimate, tile, probes);
    memset(slopes, 0, sizeof *slopes);
    for (size_t s = 0; s < residuals->log->stretch_count; s++) {
        const Stretch stretch = residuals->log->stretches[s];
        Equations sums = {0};
        rows_sum(residuals, (Stretch){stretch.first, MIN(stretch.end, residuals->end)}, probes,
                 count, sums);
        for (int i = 0; i < START_PARAMETERS; i++) {
            sums[i][i] += PULL;
            eliminate(sums, i);
        }
        memcpy(slopes->of_starts[s], sums, sizeof slopes->of_starts[s]);
        for (int i = START_PARAMETERS; i < PARAMETER_COUNT; i++)
            for (int j = START_PARAMETERS; j <= RESIDUAL; j++)
                slopes->shared[i][j] += sums[i][j];
    }
    for (Parameter p = 0; p < PARAMETER_COUNT; p++) {
        slopes->shared[p][p] += PULL + 1e-12 * slopes->shared[p][p];
        if (estimate->is_free[p])
            slopes->shared[p][RESIDUAL] += PULL * (parameter_place(p, estimate->usual.of[p]) -
                                                   parameter_place(p, estimate->car.of[p]));
    }
}

static double cost_of(const Estimate *estimate, const Residuals *residuals) {
    double cost = residuals_cost(residuals, 0);
    for (Parameter p = 0; p < PARAMETER_COUNT; p++)
        if (estimate->is_free[p])
            cost += PULL / 2 *
                    pow(parameter_place(p, estimate->usual.of[p]) -
                            parameter_place(p, estimate->car.of[p]),
                        2);
    return cost;
}

// A parameter that would leave its bounds from one of them is held, and the rest are solved again.
static void step_solve(const Estimate *estimate, const Slopes *slopes, double damping,
                       double step[PARAMETER_COUNT]) {
    bool is_held[PARAMETER_COUNT] = {0};
    for (bool again = true; again;) {
        Equations equations;
        memcpy(equations, slopes->shared, sizeof equations);
        for (Parameter p = 0; p < PARAMETER_COUNT; p++)
            equations[p][p] *= 1 + damping;
        for (Parameter p = 0; p < PARAMETER_COUNT; p++)
            if (!is_held[p])
                eliminate(equations, (int)p);
        again = false;
        for (Parameter p = 0; p < PARAMETER_COUNT; p++) {
            const double value = estimate->car.of[p];
            step[p] = is_held[p] || isnan(equations[p][RESIDUAL]) ? 0 : equations[p][RESIDUAL];
            if ((step[p] < 0 && value <= parameter_specs[p].least) ||
                (step[p] > 0 && value >= estimate->most.of[p]))
                again = is_held[p] = true;
        }
    }
}

// Returns the fall in cost that the slopes promise.
static double step_take(Estimate *estimate, const Slopes *slopes, size_t stretches,
                        double damping) {
    double step[PARAMETER_COUNT];
    step_solve(estimate, slopes, damping, step);
    double promise = 0;
    for (Parameter p = START_PARAMETERS; p < PARAMETER_COUNT; p++) {
        if (!estimate->is_free[p])
            continue;
        promise += step[p] * slopes->shared[p][RESIDUAL] / 2;
        const double before = parameter_place(p, estimate->car.of[p]);
        estimate->car.of[p] = value_moved(estimate, p, fmax(fmin(step[p], 1), -1));
        step[p] = parameter_place(p, estimate->car.of[p]) - before;
    }
    for (size_t s = 0; s < stretches; s++) {
        for (Parameter start = 0; start < START_PARAMETERS; start++) {
            const ParameterSpec *spec = &parameter_specs[start];
            double change = slopes->of_starts[s][start][RESIDUAL];
            for (Parameter p = START_PARAMETERS; p < PARAMETER_COUNT; p++)
                change -= slopes->of_starts[s][start][p] * step[p];
            double *value = &estimate->starts.of[s][start];
            *value =
                fmin(fmax(*value + change * spec->knee / (1 + damping), spec->least), spec->most);
        }
    }
    return promise;
}

static void covariance_find(Estimate *estimate, const Slopes *slopes) {
    for (Parameter column = 0; column < PARAMETER_COUNT; column++) {
        Equations equations;
        memcpy(equations, slopes->shared, sizeof equations);
        for (Parameter p = 0; p < PARAMETER_COUNT; p++)
            equations[p][RESIDUAL] = p == column;
        for (int p = 0; p < PARAMETER_COUNT; p++)
            eliminate(equations, p);
        for (Parameter p = 0; p < PARAMETER_COUNT; p++)
            estimate->covariance[p][column] = equations[p][RESIDUAL];
        estimate->information[column] = slopes->shared[column][column];
    }
}

void estimate_descend(Estimate *estimate, Residuals *residuals, double least_gain) {
    Slopes *slopes = memory_allocate(1, sizeof *slopes);
    estimate_evaluate(estimate, residuals);
    double damping = 1e-4;
    double cost = 0;
    bool is_current = true; // the residuals are the estimate's
    bool is_done = false;
    for (int step = 0;; step++) {
        if (is_current) {
            residuals_weigh(residuals);
            slopes_find(estimate, residuals, slopes);
            cost = cost_of(estimate, residuals);
        }
        if (is_done || step == MOST_STEPS)
            break;
        Estimate trial = *estimate;
        const double promise = step_take(&trial, slopes, residuals->log->stretch_count, damping);
        estimate_evaluate(&trial, residuals);
        const double gain = cost - cost_of(&trial, residuals);
        is_current = gain > 0;
        is_done = is_current ? gain < least_gain && damping < 1 : promise < least_gain;
        damping = is_current ? damping / 10 : fmax(damping * 10, 1e-5);
        if (is_current)
            *estimate = trial;
    }
    if (!is_current)
        estimate_evaluate(estimate, residuals);
    covariance_find(estimate, slopes);
    free(slopes);
}

double estimate_uncertainty(const Estimate *estimate, Parameter parameter) {
    return 1.96 * sqrt(estimate->covariance[parameter][parameter]) *
           hypot(estimate->car.of[parameter], parameter_specs[parameter].knee);
}
