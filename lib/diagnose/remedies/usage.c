#include "diagnose/remedies/usage.h"

#include <math.h>
#include <stdlib.h>

#include "diagnose/sequences.h"
#include "linalg/vector.h"
#include "vegrad/diagnosis.h"

static size_t sample_count(size_t count)
{
    return min_size(count, VG_REMEDY_SEQUENCES);
}

static const vg_sequence *sample_at(const vg_sequence *inputs, size_t count, size_t index)
{
    return &inputs[evenly_spaced(index, sample_count(count), count)];
}

static double column_squares(size_t rows, size_t columns, const double *matrix, size_t column)
{
    double squares = 0;
    for (size_t i = 0; matrix && i < rows; i++)
        squares += matrix[i * columns + column] * matrix[i * columns + column];
    return squares;
}

/* The squared norm of the weights that read a unit. Where the model's head is unknown, it reads all alike. */
static double reading_squares(const vg_network *network, const vg_layer *layer, size_t unit)
{
    if (layer->w_hr)
        return column_squares(layer->outputs, layer->spec.hidden, layer->w_hr, unit);
    const bool is_second = layer > network->layers && layer[-1].spec.level == layer->spec.level;
    const size_t column = unit + (is_second ? layer[-1].outputs : 0);
    const vg_layer *top = &network->layers[network->layer_count - 1];
    double squares = column_squares(layer->gate_rows, layer->outputs, layer->w_hh, unit);
    for (const vg_layer *above = layer; above <= top; above++)
        if (above->spec.level == layer->spec.level + 1)
            squares += column_squares(above->gate_rows, above->spec.inputs, above->w_xh, column);
    if (layer->spec.level == top->spec.level)
        squares += network->w_hy ? column_squares(network->readout_size, network->top_width, network->w_hy, column) : 1;
    return squares;
}

typedef struct {
    double use;
    size_t unit;
} ranked_unit;

static int compare_use(const void *left, const void *right)
{
    const ranked_unit *a = left, *b = right;
    if (a->use != b->use)
        return a->use < b->use ? -1 : 1;
    return a->unit < b->unit ? -1 : 1;
}

/* Sums over steps and sequences. */
typedef struct {
    const vg_layer *layers;
    size_t layer_count;
    double *state, *squares; /* (state_size) each */
    double drive_squares, drives;
} activity;

/* W_xh x_t = z_t - W_hh h_{t-1} - b */
static void add_drive(activity *a, const vg_layer *layer, const double *z, const double *h)
{
    for (size_t i = 0; i < layer->gate_rows; i++) {
        const double fed_back = vector_dot(layer->outputs, layer->w_hh + i * layer->outputs, h);
        const double drive = z[i] - fed_back - layer->b_xh[i] - layer->b_hh[i];
        a->drive_squares += drive * drive;
    }
    a->drives += (double)layer->gate_rows;
}

static void add_activity(activity *a, const vg_trajectory *trajectory)
{
    size_t plain = 0, start = 0;
    while (plain < a->layer_count && !vg_cell_describe(a->layers[plain].spec.cell)->is_plain)
        start += a->layers[plain++].state_size;
    vg_trajectory_state(trajectory, 0, a->state);
    for (size_t t = 1; t <= vg_trajectory_steps(trajectory); t++) {
        if (plain < a->layer_count)
            add_drive(a, &a->layers[plain], vg_trajectory_preactivations(trajectory, plain, t), a->state + start);
        vg_trajectory_state(trajectory, t, a->state);
        for (size_t i = 0; i < vg_trajectory_state_size(trajectory); i++)
            a->squares[i] += a->state[i] * a->state[i];
    }
}

/* Where h is projected, a unit's own value is its c, which comes after. */
static void rank_units(const vg_network *network, const activity *a, ranked_unit *ranks, size_t *order)
{
    const double *squares = a->squares;
    for (const vg_layer *layer = a->layers; layer < a->layers + a->layer_count; layer++) {
        const double *own = squares + (layer->w_hr ? layer->outputs : 0);
        for (size_t unit = 0; unit < layer->spec.hidden; unit++)
            ranks[unit] = (ranked_unit){fmin(own[unit] * reading_squares(network, layer, unit), INFINITY), unit};
        qsort(ranks, layer->spec.hidden, sizeof *ranks, compare_use);
        for (size_t i = 0; i < layer->spec.hidden; i++)
            *order++ = ranks[i].unit;
        squares += layer->state_size;
    }
}

vg_status measure_usage(const vg_network *network, vg_recurrence recurrence, const vg_sequence *inputs, size_t count,
                        usage *found, vg_error *error)
{
    const size_t size = network->state_size;
    activity a = {network->layers + recurrence.first, recurrence.count, .state = new_zeros(2, size)};
    ranked_unit *ranks = calloc(size, sizeof *ranks);
    *found = (usage){.order = calloc(size, sizeof *found->order)};
    vg_system *system = NULL;
    vg_status status = a.state && ranks && found->order ? vg_system_from_network(network, recurrence, &system, error)
                                                        : out_of_memory(error, "the units' use");
    for (size_t i = 0; !status && i < sample_count(count); i++) {
        vg_trajectory *trajectory;
        a.squares = a.state + size;
        status = vg_system_run(system, sample_at(inputs, count, i), &trajectory, error);
        if (!status)
            add_activity(&a, trajectory);
        vg_trajectory_free(trajectory);
    }
    if (!status && a.squares)
        rank_units(network, &a, ranks, found->order);
    found->drive = a.drives > 0 ? sqrt(a.drive_squares / a.drives) : 0;
    vg_system_free(system);
    free(ranks);
    free(a.state);
    return status;
}

/* Sums over outputs, and Welford's running mean of each. */
typedef struct {
    size_t width;
    double *mean;
    double count, spread_squares, move_squares;
} comparison;

static void add_outputs(comparison *c, const double *before, const double *after)
{
    c->count++;
    for (size_t i = 0; i < c->width; i++) {
        const double deviation = before[i] - c->mean[i];
        c->mean[i] += deviation / c->count;
        c->spread_squares += deviation * (before[i] - c->mean[i]);
        c->move_squares += (after[i] - before[i]) * (after[i] - before[i]);
    }
}

static vg_status run_outputs(const vg_network *network, const vg_sequence *input, double *outputs, vg_error *error)
{
    return vg_network_run(network, input, network->w_hy ? NULL : outputs, network->w_hy ? outputs : NULL, error);
}

static vg_status compare_on(comparison *c, const vg_network *before, const vg_network *after, const vg_sequence *input,
                            vg_error *error)
{
    double *old = new_doubles(input->steps, c->width), *new = new_doubles(input->steps, c->width);
    vg_status status = old && new ? run_outputs(before, input, old, error) : out_of_memory(error, "the outputs");
    if (!status)
        status = run_outputs(after, input, new, error);
    for (size_t t = input->steps / 2; !status && t < input->steps; t++)
        add_outputs(c, old + t * c->width, new + t * c->width);
    free(old);
    free(new);
    return status;
}

vg_status measure_move(const vg_network *before, const vg_network *after, const vg_sequence *inputs, size_t count,
                       double *moved, vg_error *error)
{
    comparison c = {.width = before->w_hy ? before->readout_size : before->top_width};
    c.mean = new_zeros(1, c.width);
    vg_status status = c.mean ? VG_OK : out_of_memory(error, "the outputs");
    for (size_t i = 0; !status && i < sample_count(count); i++)
        status = compare_on(&c, before, after, sample_at(inputs, count, i), error);
    free(c.mean);
    const double ratio = c.move_squares == 0 ? 0 : sqrt(c.move_squares / c.spread_squares);
    *moved = status || isnan(ratio) ? INFINITY : ratio;
    return status == VG_NUMERICAL ? VG_OK : status;
}
