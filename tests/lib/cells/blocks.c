/* State-space and linear layers. tests/fixtures/make_stacks.py wrote the answers of transformers. */
#include <complex.h>

#include "cells/blocks/stack.h"
#include "flow/systems/stacks.h"
#include "support/support.h"
#include "support/systems.h"

#define STACKS SOURCE_DIR "/tests/fixtures/stacks/"

static vg_error error;

static stack *drawn(const stack_kind *kind, size_t layers, size_t width)
{
    stack *s;
    assert_ok(stack_draw(kind, layers, width, width, 1, &s, &error), &error);
    return s;
}

static const weight *weight_named(const stack *s, const char *name)
{
    const weight *w = s->weights;
    while (w < s->weights + s->weight_count - 1 && strcmp(w->name, name) != 0)
        w++;
    cr_assert_str_eq(w->name, name);
    return w;
}

static void fill(const stack *s, const char *name, size_t first, size_t count, double value)
{
    for (size_t i = first; i < first + count; i++)
        weight_named(s, name)->values[i] = value;
}

static vg_sequence noise(size_t steps, size_t width)
{
    double *values = until_test_ends(calloc(steps * width, sizeof *values));
    vg_random_normal(&(vg_random){.seed = 3}, 1, steps * width, values);
    return (vg_sequence){.steps = steps, .width = width, .values = values};
}

static vg_curve curve_of(vg_system *system, vg_sequence input, vg_block block)
{
    vg_curve curve;
    assert_ok(vg_system_curves(system, &input, 1, &(vg_curve_options){.block = block}, &curve, &error), &error);
    vg_system_free(system);
    until_test_ends(curve.log10_norm);
    until_test_ends(curve.log10_frobenius);
    return curve;
}

static void assert_matches_framework(const char *name, const char *arguments)
{
    const run_result result = run_ok("vegrad curve %s --expect " STACKS "%s-y.npy", arguments, name);
    assert_contains(result.err, "checked: ");
    cr_assert_lt(strtod(strstr(result.err, "within ") + strlen("within "), NULL), 1e-12, "%s", result.err);
    vg_array expected;
    assert_ok(vg_array_read(formatted(STACKS "%s-curve.npy", name), NULL, &expected, &error), &error);
    const sheet curve = sheet_parse(result.out);
    cr_assert_eq(curve.rows, expected.shape[0]);
    for (size_t lag = 0; lag < curve.rows; lag++)
        assert_close(sheet_number(curve, "log10_norm", lag), expected.values[lag], 1e-10);
    vg_array_free(&expected);
}

Test(blocks, folders_match_transformers)
{
    const char *const names[] = {"mamba", "mamba2", "rwkv", "xlstm"};
    for (size_t i = 0; i < 4; i++)
        assert_matches_framework(names[i], formatted(STACKS "%s --input " STACKS "tokens.npy", names[i]));
}

Test(blocks, mixers_are_parts_of_any_state_dict)
{
    assert_matches_framework("s4", STACKS "parts.safetensors --select s4 --input " STACKS "x.npy");
    assert_matches_framework("mixer", STACKS "parts.safetensors --select mixer --input " STACKS "x.npy");
    assert_matches_framework("mixer", STACKS "mamba --select 1.mixer --input " STACKS "x.npy");
    assert_refused(run("vegrad curve " STACKS "parts.safetensors"), 1, "choose one with --select");
}

static void assert_setting_refused(const char *model, const char *edit, const char *message)
{
    run_ok("rm -rf m && cp -r " STACKS "%s m && sed '%s' " STACKS "%s/config.json > m/config.json", model, edit, model);
    assert_refused(run("vegrad curve m --select 0.%s", strcmp(model, "xlstm") ? "mixer" : "mlstm_layer"), 1, message);
}

Test(blocks, settings_are_refused_by_name)
{
    assert_setting_refused("mamba", "s/silu/gelu/", "hidden_act to \"gelu\"");
    assert_setting_refused("mamba", "s/\"mamba\"/\"falcon_mamba\"/", "model_type to \"falcon_mamba\"");
    assert_refused(run("vegrad curve m"), 1, "model_type");
    assert_setting_refused("mamba", "s/\"expand\"/\"mixer_rms_eps\"/", "mixer_rms_eps");
    assert_setting_refused("mamba", "s/layers\": 2/layers\": 1/", "num_hidden_layers to 1");
    assert_setting_refused("mamba", "s/use_bias\": true/use_bias\": false/", "use_bias");
    assert_setting_refused("mamba2", "s/n_groups\": 2/n_groups\": 3/", "n_groups = 3");
    assert_setting_refused("xlstm", "s/single/fused/", "weight_mode");
}

Test(blocks, variants_are_refused)
{
    stack *s = drawn(&MAMBA, 1, 4);
    cr_assert(stack_add(s, "layers.0.mixer.A_b_log", DIMS(1), calloc(1, sizeof(double))));
    cr_assert_eq(stack_check(s, &error), VG_UNSUPPORTED);
    assert_contains(error.message, "'layers.0.mixer.A_b_log' has no place");
    ((weight *)weight_named(s, "layers.0.mixer.D"))->shape = DIMS(4);
    cr_assert_eq(stack_check(s, &error), VG_UNSUPPORTED);
    assert_contains(error.message, "'layers.0.mixer.D' has shape (4), where Mamba would have (8)");
    stack_free(s);
}

static void assert_conforms(const stack *s, size_t steps)
{
    const vg_sequence input = noise(steps, s->width);
    vg_system *system;
    assert_ok(system_from_stack(s, ALL_LAYERS, steps, &system, &error), &error);
    assert_matches_differences(system, &input);
    assert_push_is_transpose(system, &input);
    assert_fast_matches_direct(system, &input);
    vg_system_free(system);
}

Test(blocks, every_kind_conforms)
{
    size_t count = 0;
    for (; stack_kind_at(count); count++) {
        stack *s = drawn(stack_kind_at(count), 2, 4);
        for (const weight *w = s->weights; s->kind == &XLSTM && w < s->weights + s->weight_count; w++)
            if (strstr(w->name, "gate_preact") && w->shape.rank == 2) /* they start at zero */
                vg_random_normal(&(vg_random){.seed = 5}, 1, w->shape.size[0] * w->shape.size[1], w->values);
        assert_conforms(s, 20);
        stack_free(s);
    }
    cr_assert_eq(VG_CELL_COUNT + count, VG_SUBJECT_CELL_COUNT);
}

Test(blocks, channels_beyond_one_tile_conform)
{
    stack *s = drawn(&MAMBA, 1, 35);
    assert_conforms(s, 6);
    stack_free(s);
}

/* Wide enough that the scan and the entrywise operations are cut into parts. */
Test(blocks, threads_share_a_wide_model)
{
    stack *s = drawn(&MAMBA, 1, 256);
    const vg_sequence input = noise(64, 256);
    vg_system *system;
    vg_curve curves[2];
    assert_ok(system_from_stack(s, 0, 64, &system, &error), &error);
    for (size_t i = 0; i < 2; i++)
        assert_ok(vg_system_curves(
                      system, &input, 1,
                      &(vg_curve_options){
                          .block = VG_BLOCK_INPUT, .method = VG_METHOD_ESTIMATE, .tolerance = 9, .threads = 1 + i},
                      &curves[i], &error),
                  &error);
    cr_assert_arr_eq(curves[0].log10_norm, curves[1].log10_norm, 64 * sizeof(double));
    const vg_sequence start = noise(2, 256); /* the check pulls 256 rows for each lag */
    assert_push_is_transpose(system, &start);
    vg_curve_free(&curves[0]);
    vg_curve_free(&curves[1]);
    vg_system_free(system);
    stack_free(s);
}

Test(blocks, states_conform)
{
    const stack_kind *const kinds[] = {&MAMBA, &RWKV, &LRU};
    const vg_sequence input = noise(9, 2);
    for (size_t i = 0; i < 3; i++) {
        stack *s = drawn(kinds[i], 2, 2);
        vg_system *system;
        assert_ok(system_from_mixer_state(s, 1, &system, &error), &error);
        assert_push_is_transpose(system, &input);
        assert_fast_matches_direct(system, &input);
        assert_exponents_sum_to_determinant(system, &input);
        vg_system_free(system);
        stack_free(s);
    }
}

/* With Δ = 40 and A = -e^a throughout, one step loses far more than a double holds. */
Test(blocks, decay_is_exact_at_any_size)
{
    for (int a = -2; a <= 4; a += 3) {
        stack *s = drawn(&MAMBA, 1, 2);
        fill(s, "layers.0.mixer.dt_proj.weight", 0, 4, 0);
        fill(s, "layers.0.mixer.dt_proj.bias", 0, 4, 40);
        fill(s, "layers.0.mixer.A_log", 0, 64, a);
        const double each = -40 * exp(a) / M_LN10;
        vg_sequence input = noise(400, 2);
        for (size_t i = 2; i < 800; i++) /* so that only the decay differs between lags */
            ((double *)input.values)[i] = input.values[i - 2];
        vg_system *system;
        assert_ok(system_from_mixer_state(s, 0, &system, &error), &error);
        assert_relative(curve_of(system, input, VG_BLOCK_STATE).log10_norm[400], 400 * each, 1e-12);
        assert_ok(system_from_stack(s, ALL_LAYERS, 400, &system, &error), &error);
        const vg_curve curve = curve_of(system, input, VG_BLOCK_INPUT);
        assert_relative(curve.log10_norm[390] - curve.log10_norm[10], 380 * each, 1e-11);
        stack_free(s);
    }
}

Test(blocks, rwkv_takes_keys_whose_exponential_overflows)
{
    stack *s = drawn(&RWKV, 1, 4);
    for (size_t i = 0; i < 4; i++)
        fill(s, "blocks.0.attention.key.weight", 5 * i, 1, 2000);
    vg_system *system;
    assert_ok(system_from_stack(s, ALL_LAYERS, 30, &system, &error), &error);
    const vg_curve curve = curve_of(system, noise(30, 4), VG_BLOCK_INPUT);
    for (size_t lag = 0; lag < 30; lag++)
        cr_assert(isfinite(curve.log10_norm[lag]));
    stack_free(s);
}

/* One channel and one mode, whose layer norm gives its bias. */
Test(blocks, lru_is_its_complex_recurrence)
{
    stack *s = drawn(&LRU, 1, 1);
    double *bias = calloc(1, sizeof *bias);
    *bias = 0.7;
    cr_assert(stack_add(s, "layers.0.norm.bias", DIMS(1), bias));
#define VALUES(name) weight_named(s, "layers.0.mixer." name)->values
    const double complex lambda = cexp(-exp(*VALUES("nu_log")) + I * exp(*VALUES("theta_log")));
    const double complex b = exp(*VALUES("gamma_log")) * (VALUES("B")[0] + I * VALUES("B")[1]);
    const double complex c = VALUES("C")[0] + I * VALUES("C")[1];
    const double *gate = VALUES("output_linear.0.weight");
    const vg_sequence input = noise(40, 1);
    vg_system *system;
    vg_trajectory *trajectory;
    assert_ok(system_from_stack(s, 0, 40, &system, &error), &error);
    assert_ok(vg_system_run(system, &input, &trajectory, &error), &error);
    double complex state = 0;
    for (size_t t = 1; t <= 40; t++) {
        state = lambda * state + b * *bias;
        const double z = creal(c * state) + *VALUES("D") * *bias, y = z * erfc(-z * M_SQRT1_2) / 2;
        double output;
        cr_assert(vg_trajectory_output(trajectory, t, &output));
        assert_close(output, gate[0] * y / (1 + exp(-gate[1] * y)), 1e-13);
    }
    vg_trajectory_free(trajectory);
    vg_system_free(system);
    stack_free(s);
}

/* Planted answers */

static vg_subject generated(const char *name, size_t layers, size_t width, size_t steps)
{
    vg_subject_options options = vg_subject_defaults();
    while (strcmp(vg_subject_cell_name(options.cell), name) != 0)
        options.cell++;
    options.layers = layers;
    options.hidden = width;
    options.steps = steps;
    vg_subject it;
    assert_ok(vg_subject_build(&options, &it, &error), &error);
    return it;
}

/* The weights that are changed here enter no constant of the subject's graph. */
static const char *diagnosed(vg_subject *it, size_t need, vg_finding *f)
{
    vg_system_free(it->parts->system);
    assert_ok(system_from_stack(it->stack, ALL_LAYERS, it->batch.sequences->steps, &it->parts->system, &error), &error);
    assert_ok(vg_finding_make(it, 0, &(vg_finding_options){.need = need}, f, &error), &error);
    char *text = until_test_ends(vg_findings_text(f, 1)), *to = text;
    for (const char *from = text; *from; from++) /* undoes the wrapping */
        if (!strchr(" \n", *from) || to[-1] != ' ')
            *to++ = (char)(*from == '\n' ? ' ' : *from);
    *to = '\0';
    return text;
}

Test(blocks, one_slow_head_stands_out)
{
    vg_subject it = generated("xlstm", 3, 8, 64);
    for (size_t layer = 0; layer < 3; layer++)
        fill(it.stack, formatted("blocks.%zu.mlstm_layer.fgate_preact.bias", layer), 0, 4, 0);
    fill(it.stack, "blocks.1.mlstm_layer.fgate_preact.bias", 2, 1, 4);
    vg_finding f;
    const char *text = diagnosed(&it, 40, &f);
    const vg_layer_scales *layer = &f.scales.layers[1];
    assert_relative(layer->heads[2].time_scale, 1 / log1p(exp(-15 * tanh(4. / 15))), 1e-12);
    assert_relative(layer->heads[0].time_scale, 1 / M_LN2, 1e-12);
    cr_assert(layer->heads[2].recall.mean_lag > 15 && layer->heads[0].recall.mean_lag < 3);
    cr_assert_gt(layer->recall.far, 1e6 * f.scales.layers[2].recall.far);
    assert_contains(text, "head 2 of layer 1 100%");
    assert_contains(text, "Of the 12 modes, 1 lasts the 40 steps");
    assert_contains(text, "Every mode forgets within the 64 steps");
    vg_finding_free(&f);
    vg_subject_free(&it);
}

Test(blocks, one_channel_accumulates)
{
    vg_subject it = generated("mamba", 2, 4, 200);
    for (size_t layer = 0; layer < 2; layer++) {
        fill(it.stack, formatted("layers.%zu.mixer.dt_proj.bias", layer), 0, 8, -1);
        fill(it.stack, formatted("layers.%zu.mixer.conv1d.bias", layer), 0, 8, 1);
    }
    fill(it.stack, "layers.1.mixer.A_log", 80, 16, -12);
    vg_finding f;
    const char *text = diagnosed(&it, 0, &f);
    cr_assert(f.scales.layers[0].lasting == 0 && f.scales.layers[1].lasting == 16);
    cr_assert(f.scales.layers[1].accumulating == 1 && f.scales.layers[1].heads[5].accumulates);
    assert_relative(f.scales.layers[1].heads[5].growth, sqrt(37), 0.2); /* of a straight line */
    assert_contains(text, "The largest is channel 5 of layer 1");
    assert_contains(text, "|A| is 6.14e-06");
    assert_contains(text, "may fail on a longer one");
    assert_lacks(text, "Nothing needs mending");
    vg_finding_free(&f);
    vg_subject_free(&it);
}

Test(blocks, the_advice_reaches_the_need)
{
    vg_subject it = generated("rwkv", 1, 4, 16);
    vg_finding f;
    assert_contains(diagnosed(&it, 1000, &f), "lower time_decay by about 1.9.");
    vg_finding_free(&f);
    weight_named(it.stack, "blocks.0.attention.time_decay")->values[0] -= 1.91;
    assert_contains(diagnosed(&it, 1000, &f), "1 lasts the 1000 steps");
    vg_finding_free(&f);
    vg_subject_free(&it);
}

Test(blocks, the_commands_show_time_scales)
{
    assert_drawn(run("vegrad diagnose " STACKS "mamba2 --input " STACKS "tokens.npy --plot heads.svg"), "heads.svg");
    assert_contains(run_ok("vegrad diagnose --cell s4d --hidden 2 --steps 9 --json").out, "\"accumulates\": ");
    assert_contains(run_ok("vegrad report --cell lru --hidden 2 --steps 9").out, "Which layers and heads remember");
    assert_contains(run_ok("vegrad sweep " STACKS "rwkv --input " STACKS "tokens.npy --layer 0,1").out, "\n1,");
    assert_refused(run("vegrad curve --cell mamba --radius 1"), 2, "--radius does not apply");
}
