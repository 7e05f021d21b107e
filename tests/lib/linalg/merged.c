/* Many rows are pulled with the gates merged, and a few are not. Pulls of a few rows are held to MPFR elsewhere. */
#include <stdlib.h>

#include "flow/product.h"
#include "support/networks.h"
#include "support/support.h"

enum { INPUTS = 5, STEPS = 8, ROWS = 12, FEW = 3 };

/* Adds the squared lengths of the columns at each lag, as (lags, columns) of log2. */
static void add_columns(const vg_trajectory *trajectory, vg_block block, rows seeds, double *log2_squares)
{
    vg_product *product;
    cr_assert_eq(product_create(trajectory, &(product_request){.block = block, .seeds = seeds}, &product, NULL), VG_OK);
    do {
        const rows p = product_rows(product);
        for (size_t j = 0; j < p.width; j++, log2_squares++)
            for (size_t i = 0; i < p.count; i++) {
                const double term = 2 * (log2(fabs(row_at(p, i)[j])) + p.exponent[j]);
                const double top = fmax(term, *log2_squares);
                *log2_squares = top > -INFINITY ? top + log2(exp2(term - top) + exp2(*log2_squares - top)) : top;
            }
    } while (vg_product_step(product));
    vg_product_free(product);
}

static void expect_same_columns(const vg_network *network, double input_scale, vg_block block, uint64_t seed)
{
    const size_t width = network->layers[network->layer_count - 1].outputs;
    const size_t size = (STEPS + 1) * (network->state_size + INPUTS);
    double *x = random_values((size_t)STEPS * INPUTS, input_scale, seed), *q = random_values(ROWS * width, 1, seed);
    double *merged = calloc(2 * size, sizeof *merged), *apart = merged + size;
    for (size_t i = 0; i < 2 * size; i++)
        merged[i] = -INFINITY;
    vg_trajectory *trajectory = whole_trajectory(network, &(vg_sequence){STEPS, INPUTS, x, NULL});
    add_columns(trajectory, block, rows_of(q, ROWS, width), merged);
    for (size_t first = 0; first < ROWS; first += FEW)
        add_columns(trajectory, block, rows_of(q + first * width, FEW, width), apart);
    for (size_t i = 0; i < size; i++)
        cr_assert(merged[i] == apart[i] || fabs(merged[i] - apart[i]) < 1e-9, "draw %llu, entry %zu: %.12f, not %.12f",
                  (unsigned long long)seed, i, merged[i], apart[i]);
    vg_trajectory_free(trajectory);
    free(merged);
    free(x);
    free(q);
}

Test(merged, every_column_is_that_of_rows_pulled_apart)
{
    static const double scales[] = {1, 30, 1000};
    static const size_t widths[] = {3, 9, 26, 61};
    for (uint64_t seed = 0; seed < (uint64_t)NETWORK_KINDS * 12; seed++) {
        vg_network *network = random_network(seed / 12, INPUTS, widths[seed % 4], 0, seed);
        expect_same_columns(network, scales[seed % 3], VG_BLOCK_OUTPUT, seed);
        expect_same_columns(network, scales[seed % 3], VG_BLOCK_INPUT, seed);
        vg_network_free(network);
    }
}

Test(merged, a_unit_far_behind_the_others_keeps_its_gradient)
{
    enum { UNITS = 4 };
    static const vg_cell cells[] = {VG_LSTM, VG_GRU, VG_MINGRU};
    for (uint64_t seed = 0; seed < 9; seed++) {
        vg_network *network = generated_network(vg_layer_spec_default(cells[seed % 3], INPUTS, UNITS), NULL);
        const vg_layer *layer = network->layers;
        for (size_t i = 0; layer->w_hh && i < layer->gate_rows * UNITS; i++) /* no unit feeds another */
            layer->w_hh[i] *= i / UNITS % UNITS == i % UNITS;
        expect_same_columns(network, 1000, VG_BLOCK_OUTPUT, seed);
        expect_same_columns(network, 1000, VG_BLOCK_INPUT, seed);
        vg_network_free(network);
    }
}
