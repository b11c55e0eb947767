#include "sim/sumo/draws.h"

#include <math.h>

#include "agents/models/random.h"

static Draw draw(Drawer drawer, Purpose purpose, uint32_t attempt) {
    const Identity who = {.seed_low = (uint32_t)drawer.seed,
                          .seed_high = (uint32_t)(drawer.seed >> 32),
                          .world = attempt};
    return random_draw(who, (Stream)purpose, (uint32_t)drawer.id_digest,
                       (uint32_t)(drawer.id_digest >> 32), drawer.number);
}

double draw_uniform(Drawer drawer, Purpose purpose) {
    return (draw(drawer, purpose, 0).a + 0.5) * 0x1p-32;
}

double draw_cut_normal(Drawer drawer, Purpose purpose, CutNormal normal) {
    if (normal.deviation == 0)
        return normal.mean;
    for (uint32_t attempt = 1; attempt <= 16; attempt++) {
        const Draw words = draw(drawer, purpose, attempt);
        const double value = normal.mean + normal.deviation * random_normals(words.a, words.b).x;
        if (value >= normal.least && value <= normal.most)
            return value;
    }
    // Limits that are so seldom met are close together, and the density is nearly even within them.
    return normal.least +
           draw_uniform(drawer, purpose) * fmin(normal.most - normal.least, 2 * normal.deviation);
}
