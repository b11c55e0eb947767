#include "sim/calibration/search.h"

#include <math.h>

// Halton's sequence, which spreads points evenly in every dimension and needs no seed.
static double spread(int index, int dimension) {
    static const int primes[PARAMETER_COUNT] = {2,  3,  5,  7,  11, 13, 17, 19, 23,
                                                29, 31, 37, 41, 43, 47, 53, 59, 61};
    double share = 0;
    for (double digit = 1; index; index /= primes[dimension])
        share += (index % primes[dimension]) * (digit /= primes[dimension]);
    return share;
}

void estimate_search(Estimate *estimate, Residuals *residuals, Parameter first, Parameter last,
                     int tiles) {
    for (int round = 0, index = 1; round < tiles; round++) {
        Candidate tile[TILE_LANES];
        tile[0] = estimate->car;
        for (int lane = 1; lane < TILE_LANES; lane++, index++) {
            tile[lane] = estimate->car;
            int dimension = 0;
            for (Parameter p = first; p <= last; p++) {
                const double *range = parameter_specs[p].search;
                if (estimate->is_free[p] && range[0] > 0)
                    tile[lane].of[p] =
                        fmin(range[0] * pow(range[1] / range[0], spread(index, dimension++)),
                             estimate->most.of[p]);
            }
        }
        residuals_compute(residuals, tile, &estimate->starts);
        double least = INFINITY;
        for (int lane = 0; lane < TILE_LANES; lane++) {
            const double cost = residuals_cost(residuals, lane);
            if (cost < least)
                estimate->car = tile[lane];
            least = fmin(least, cost);
        }
    }
}
