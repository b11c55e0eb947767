#include "sim/calibration/residuals.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "monitor/metrics/statistics.h"
#include "sim/calibration/alignment.h"

#define TRUSTED_DEVIATIONS 3.0

void residuals_open(Residuals *residuals, const DriveLog *log, const VehicleSpec *model) {
    *residuals = (Residuals){log, model, .end = log->count, .end_channel = CHANNEL_COUNT};
    for (Channel channel = 0; channel < CHANNEL_COUNT; channel++) {
        residuals->residuals.of[channel] = memory_allocate(log->count, sizeof(Lanes));
        residuals->trust[channel] = memory_allocate(log->count, sizeof(float));
        for (size_t i = 0; i < log->count; i++)
            residuals->trust[channel][i] = 1;
        residuals->noise[channel] = (Noise){1, 1};
    }
}

void residuals_close(Residuals *residuals) {
    for (Channel channel = 0; channel < CHANNEL_COUNT; channel++) {
        free(residuals->residuals.of[channel]);
        free(residuals->trust[channel]);
    }
}

static void windows_align(Residuals *residuals, Stretch stretch) {
    const LogRow *rows = residuals->log->rows;
    const double end_s = rows[stretch.end - 1].time_s;
    for (Stretch window = {stretch.first, stretch.first}; window.end < stretch.end;) {
        window.first = window.end;
        const double left_s = end_s - rows[window.first].time_s;
        const double length_s = left_s / fmax(round(left_s / residuals->window_s), 1);
        while (window.end < stretch.end &&
               rows[window.end].time_s - rows[window.first].time_s <= length_s)
            window.end++;
        window_align(residuals, window);
    }
}

void residuals_compute(Residuals *residuals, const Candidate candidates[TILE_LANES],
                       const Starts *starts) {
    const DriveLog *log = residuals->log;
    const bool steer = residuals->end_channel > CHANNEL_YAW_RATE && drive_log_shows_turns(log);
    candidates_drive(log, residuals->model, candidates, starts, residuals->end, steer,
                     &residuals->residuals);
    for (Channel channel = 0; channel < MIN(residuals->end_channel, CHANNEL_X); channel++) {
        for (size_t i = residuals->first; i < residuals->end; i++) {
            const float measured = (float)log->rows[i].measured[channel];
            float *lanes = residuals->residuals.of[channel][i].of;
            for (int lane = 0; !isnan(measured) && lane < TILE_LANES; lane++)
                lanes[lane] = measured - lanes[lane];
        }
    }
    for (size_t i = 0; steer && drive_log_has_fixes(log) && i < log->stretch_count; i++) {
        const Stretch stretch = {MAX(log->stretches[i].first, residuals->first),
                                 MIN(log->stretches[i].end, residuals->end)};
        if (stretch.first < stretch.end)
            windows_align(residuals, stretch);
    }
}

// Any model fits a car that stands, and its sensors may then be quieter.
static bool shows_noise(const Residuals *residuals, Channel channel, size_t row) {
    const LogRow *logged = &residuals->log->rows[row];
    return !isnan(logged->measured[channel]) && !logged->is_idle;
}

// A deviation that up to a fifth of outliers cannot spoil, from a sample of the rows.
static double deviation_bound(const Residuals *residuals, Channel channel) {
    enum { SAMPLE = 2000 };
    double sizes[SAMPLE];
    Values sample = {sizes, 0};
    const size_t stride = residuals->log->samples[channel] / SAMPLE + 1;
    for (size_t i = residuals->first, seen = 0; i < residuals->end; i++)
        if (shows_noise(residuals, channel, i) && seen++ % stride == 0)
            sizes[sample.count++] = fabsf(residuals->residuals.of[channel][i].of[0]);
    values_sort(sample);
    return fmax(values_quantile(sample, 0.8) / 1.2816, channel_specs[channel].least_noise);
}

// Independent errors cancel in a sum. How much less they do over a block of time is the inflation.
static Noise noise_measure(const Residuals *residuals, Channel channel) {
    const double block_s = 2;
    const double limit = 4 * deviation_bound(residuals, channel);
    double count = 0, squares = 0, blocks = 0, block_squares = 0, sum = 0, block_end_s = -INFINITY;
    for (size_t i = residuals->first; i < residuals->end; i++) {
        if (!shows_noise(residuals, channel, i))
            continue;
        const double residual = residuals->residuals.of[channel][i].of[0];
        if (!(fabs(residual) < limit))
            continue;
        if (residuals->log->rows[i].time_s >= block_end_s) {
            block_end_s = residuals->log->rows[i].time_s + block_s;
            block_squares += sum * sum;
            sum = 0;
            blocks++;
        }
        sum += residual;
        squares += residual * residual;
        count++;
    }
    if (count == 0)
        return (Noise){1, 1};
    const double deviation = fmax(sqrt(squares / count), channel_specs[channel].least_noise);
    const double chance = 1 + sqrt(0.5 / blocks); // so that white noise is seldom marked down
    return (Noise){deviation,
                   fmax((block_squares + sum * sum) / (count * deviation * deviation * chance), 1)};
}

void residuals_weigh(Residuals *residuals) {
    if (residuals->is_weighed)
        return;
    Noise *noise = residuals->noise;
    for (Channel channel = 0; channel < residuals->end_channel; channel++)
        noise[channel] = noise_measure(residuals, channel);
    // A position has one noise and one trust, whichever way the axes point.
    noise[CHANNEL_X] = noise[CHANNEL_Y] =
        (Noise){hypot(noise[CHANNEL_X].deviation, noise[CHANNEL_Y].deviation) / M_SQRT2,
                (noise[CHANNEL_X].inflation + noise[CHANNEL_Y].inflation) / 2};
    for (size_t i = residuals->first; i < residuals->end; i++) {
        for (Channel channel = 0; channel < residuals->end_channel; channel++) {
            if (isnan(residuals->log->rows[i].measured[channel]))
                continue;
            const double share = fmin(TRUSTED_DEVIATIONS * noise[channel].deviation /
                                          fabsf(residuals->residuals.of[channel][i].of[0]),
                                      1);
            residuals->trust[channel][i] =
                (float)(residuals->rejects ? share * share * share * share : share);
        }
        float *x = &residuals->trust[CHANNEL_X][i];
        float *y = &residuals->trust[CHANNEL_Y][i];
        *x = *y = fminf(*x, *y);
    }
}

// The loss whose slope is that trust: Huber's, or one that levels off.
static double loss(double deviations, bool rejects) {
    const double knee = TRUSTED_DEVIATIONS;
    if (deviations <= knee)
        return deviations * deviations / 2;
    return rejects ? knee * knee * (1 - knee * knee / (2 * deviations * deviations))
                   : knee * (deviations - knee / 2);
}

double residuals_cost(const Residuals *residuals, int lane) {
    double cost = 0;
    for (Channel channel = 0; channel < residuals->end_channel; channel++) {
        const Noise noise = residuals->noise[channel];
        double sum = 0;
        for (size_t i = residuals->first; residuals->log->samples[channel] && i < residuals->end;
             i++)
            if (!isnan(residuals->log->rows[i].measured[channel]))
                sum += loss(fabsf(residuals->residuals.of[channel][i].of[lane]) / noise.deviation,
                            residuals->rejects);
        cost += sum / noise.inflation;
    }
    return isnan(cost) ? INFINITY : cost;
}
