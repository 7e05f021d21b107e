#include "support/diagnoses.h"

static const vg_influence *influence_of(const vg_network *network, size_t steps)
{
    const vg_sequence input = noise_for(network, steps, 1, 0);
    const vg_diagnosis_options options = {.block = VG_BLOCK_INPUT, .without_remedies = true, .threads = 1};
    return &diagnosis_of(network, &input, 1, &options)->influence;
}

Test(influence, the_range_of_a_linear_unit)
{
    const vg_influence *fading = influence_of(plain_network(VG_LINEAR, 1, (double[]){0.8}), 200);
    assert_close(fading->temporal_range, 0.8 / (1 - 0.8), 1e-9);
    assert_close(fading->weights[0], 0.2, 1e-9);
    assert_close(fading->weights[2], 0.2 * (0.64 + 0.512), 1e-9);
    cr_assert(fading->range_settled && fading->last_steps == 32);
    cr_assert_not(influence_of(plain_network(VG_LINEAR, 1, (double[]){1}), 200)->range_settled);
}

Test(influence, each_feature_counts_at_its_own_lags)
{
    /* Feature j feeds unit j. The last unit is read little but lasts; with 12 outputs, they are sketched. */
    enum { N = 12 };
    vg_network *network = plain_network(VG_LINEAR, N, (double[N * N]){[N * N - 1] = 0.9});
    for (size_t j = 1; j < N; j++)
        network->layers[0].w_xh[j * N + j] = j == N - 1 ? 0.5 : 0;
    const vg_influence *r = influence_of(network, 200);
    assert_close(r->shares[0], 1 / 1.25, 0.08);
    assert_close(r->shares[N - 1], 0.25 / 1.25, 0.08);
    for (size_t band = 1; band < r->bands; band++)
        assert_close(r->shares[band * N + N - 1], 1, 1e-12);
}
