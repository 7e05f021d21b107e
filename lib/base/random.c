#include "base/random.h"

#include <Random123/philox.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"

enum { WORDS = 4 /* from each position of the counter */, POINTS = 64, CHUNK = 2 * (POINTS + 2) };

static philox4x64_ctr_t draw(vg_random *random)
{
    const philox4x64_ctr_t counter = {{random->position++, 0, 0, 0}};
    const philox4x64_key_t key = {{random->seed, random->stream}};
    return philox4x64(counter, key);
}

static double unit_interval(uint64_t word)
{
    return (double)(int64_t)(word >> 11) * 0x1p-53;
}

void vg_random_uniform(vg_random *random, double low, double high, size_t count, double *values)
{
    for (size_t i = 0; i < count;) {
        const philox4x64_ctr_t words = draw(random);
        for (int w = 0; w < WORDS && i < count; w++)
            values[i++] = low + (high - low) * unit_interval(words.v[w]);
    }
}

/* Marsaglia's polar method: a point in the unit disc gives two normal numbers. Points are gathered first, so that
 * neither loop has a branch that depends on chance. Writes up to CHUNK numbers' factors, and returns how many. */
static size_t draw_chunk(vg_random *random, size_t most, double *radii, double *points)
{
    double square[POINTS + 2];
    const size_t wanted = min_size(POINTS, (most + 1) / 2);
    size_t found = 0;
    while (found < wanted) {
        const philox4x64_ctr_t words = draw(random);
        for (int w = 0; w < WORDS; w += 2) {
            const double x = 2 * unit_interval(words.v[w]) - 1, y = 2 * unit_interval(words.v[w + 1]) - 1;
            points[2 * found] = x;
            points[2 * found + 1] = y;
            square[found] = x * x + y * y;
            found += (size_t)(square[found] < 1) & (size_t)(square[found] > 0);
        }
    }
    for (size_t i = 0; i < found; i++)
        radii[2 * i] = radii[2 * i + 1] = sqrt(-2 * log(square[i]) / square[i]);
    return min_size(2 * found, most);
}

void vg_random_normal(vg_random *random, double deviation, size_t count, double *values)
{
    for (size_t done = 0; done < count;) {
        double radii[CHUNK], points[CHUNK];
        const size_t drawn = draw_chunk(random, count - done, radii, points);
        for (size_t i = 0; i < drawn; i++)
            values[done++] = deviation * radii[i] * points[i];
    }
}

void random_normal_factors(vg_random *random, size_t count, double *radii, double *points)
{
    for (size_t done = 0; done < count;) {
        double own_radii[CHUNK], own_points[CHUNK];
        const size_t drawn = draw_chunk(random, count - done, own_radii, own_points);
        memcpy(radii + done, own_radii, drawn * sizeof *radii);
        memcpy(points + done, own_points, drawn * sizeof *points);
        done += drawn;
    }
}

size_t vg_random_below(vg_random *random, size_t bound)
{
    return bound ? (size_t)(draw(random).v[0] % bound) : 0;
}
