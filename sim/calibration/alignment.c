#include "sim/calibration/alignment.h"

#include <math.h>

typedef struct {
    double fix_x, fix_y;
    double x[TILE_LANES], y[TILE_LANES];
} Centres;

#include "sim/road/route.h"

static Centres centres_find(const Residuals *residuals, Stretch window) {
    Centres centres = {0};
    double total = 1e-300;
    for (size_t i = window.first; i < window.end; i++) {
        const double *measured = residuals->log->rows[i].measured;
        if (isnan(measured[CHANNEL_X]))
            continue;
        const double trust = residuals->trust[CHANNEL_X][i];
        total += trust;
        centres.fix_x += trust * measured[CHANNEL_X];
        centres.fix_y += trust * measured[CHANNEL_Y];
        for (int lane = 0; lane < TILE_LANES; lane++) {
            centres.x[lane] += trust * residuals->residuals.of[CHANNEL_X][i].of[lane];
            centres.y[lane] += trust * residuals->residuals.of[CHANNEL_Y][i].of[lane];
        }
    }
    centres.fix_x /= total;
    centres.fix_y /= total;
    for (int lane = 0; lane < TILE_LANES; lane++) {
        centres.x[lane] /= total;
        centres.y[lane] /= total;
    }
    return centres;
}

// Every position and heading votes for a direction of turn, and the best turn is that of their sum.
static void turns_find(const Residuals *residuals, Stretch window, const Centres *centres,
                       double turns[TILE_LANES]) {
    Lanes *const *poses = residuals->residuals.of;
    double along[TILE_LANES] = {0};
    double across[TILE_LANES] = {0};
    for (size_t i = window.first; i < window.end; i++) {
        const double *measured = residuals->log->rows[i].measured;
        if (!isnan(measured[CHANNEL_X])) {
            const double weight =
                residuals->trust[CHANNEL_X][i] * noise_weight(residuals->noise[CHANNEL_X]);
            const double fix_x = weight * (measured[CHANNEL_X] - centres->fix_x);
            const double fix_y = weight * (measured[CHANNEL_Y] - centres->fix_y);
            for (int lane = 0; lane < TILE_LANES; lane++) {
                const double x = poses[CHANNEL_X][i].of[lane] - centres->x[lane];
                const double y = poses[CHANNEL_Y][i].of[lane] - centres->y[lane];
                along[lane] += x * fix_x + y * fix_y;
                across[lane] += x * fix_y - y * fix_x;
            }
        }
        if (isnan(measured[CHANNEL_HEADING]))
            continue;
        const double weight =
            residuals->trust[CHANNEL_HEADING][i] * noise_weight(residuals->noise[CHANNEL_HEADING]);
        const Angle heading = angle_of(measured[CHANNEL_HEADING]);
        for (int lane = 0; lane < TILE_LANES; lane++) {
            const Vector vote = direction_of(heading - poses[CHANNEL_HEADING][i].angles[lane]);
            along[lane] += weight * vote.x;
            across[lane] += weight * vote.y;
        }
    }
    for (int lane = 0; lane < TILE_LANES; lane++)
        turns[lane] = isnan(across[lane] + along[lane]) ? 0 : atan2(across[lane], along[lane]);
}

void window_align(Residuals *residuals, Stretch window) {
    const Centres centres = centres_find(residuals, window);
    double turns[TILE_LANES], cosines[TILE_LANES], sines[TILE_LANES];
    Angle angles[TILE_LANES];
    turns_find(residuals, window, &centres, turns);
    for (int lane = 0; lane < TILE_LANES; lane++) {
        sincos(turns[lane], &sines[lane], &cosines[lane]);
        angles[lane] = angle_of(turns[lane]);
    }
    for (size_t i = window.first; i < window.end; i++) {
        const double *measured = residuals->log->rows[i].measured;
        if (!isnan(measured[CHANNEL_X])) {
            float *restrict xs = residuals->residuals.of[CHANNEL_X][i].of;
            float *restrict ys = residuals->residuals.of[CHANNEL_Y][i].of;
            const double fix_x = measured[CHANNEL_X] - centres.fix_x;
            const double fix_y = measured[CHANNEL_Y] - centres.fix_y;
            for (int lane = 0; lane < TILE_LANES; lane++) {
                const double x = xs[lane] - centres.x[lane];
                const double y = ys[lane] - centres.y[lane];
                xs[lane] = (float)(fix_x - (x * cosines[lane] - y * sines[lane]));
                ys[lane] = (float)(fix_y - (x * sines[lane] + y * cosines[lane]));
            }
        }
        if (isnan(measured[CHANNEL_HEADING]))
            continue;
        const Angle heading = angle_of(measured[CHANNEL_HEADING]);
        Lanes *lanes = &residuals->residuals.of[CHANNEL_HEADING][i];
        for (int lane = 0; lane < TILE_LANES; lane++)
            lanes->of[lane] = angle_to_radians(heading - lanes->angles[lane] - angles[lane]);
    }
}
