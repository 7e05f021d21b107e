/* A graph that takes a whole sequence, and so is built for each length. Its values take far more memory than its input,
 * so a trajectory keeps only x and y. The system has a few graphs at hand, each with the values of its last run. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "flow/system.h"
#include "flow/systems/graphs.h"
#include "graph/run.h"
#include "linalg/vector.h"

typedef struct instance {
    struct instance *next;
    sequence_graph model;
    expr x, y; /* the run's source and result, which are narrowed to the steps in question */
    graph_run *run;
    size_t steps, holds; /* the number of the trajectory whose values it has, or 0 */
} instance;

typedef struct {
    vg_system base;
    sequence_builder builder;
    pthread_mutex_t lock; /* for the builder, and for all below */
    instance *idle;       /* the last used first */
    size_t trajectories;
    size_t misfit_steps; /* the last length that the model did not take; trying it again would drop the idle graphs */
    vg_error misfit;
} sequence_system;

typedef struct {
    vg_trajectory base;
    sequence_system *system;
    size_t number, steps, output_steps;
    double *inputs, *outputs; /* (T, width) and (output_steps, c) */
} sequence_run;

static void free_instances(instance *first)
{
    while (first) {
        instance *next = first->next;
        graph_run_free(first->run);
        graph_free(first->model.graph);
        free(first);
        first = next;
    }
}

/* The first graph settles the system's widths. */
static vg_status check(vg_system_info *info, const sequence_graph *model, size_t steps, vg_error *error)
{
    const vg_status status = graph_status(model->graph, error);
    if (status)
        return status;
    const dims input = model->input->shape, x = model->x->shape, y = model->y->shape;
    if (input.rank != 2 || x.rank != 2 || y.rank != 2 || input.size[0] != steps || x.size[0] != steps)
        return VG_FAIL(error, VG_UNSUPPORTED, "the model's input does not have one row for each of %zu steps", steps);
    if (!model->x->count || !model->y->count)
        return VG_FAIL(error, VG_BAD_DATA, "the model's input or output is empty for %zu steps", steps);
    if (!info->outputs)
        *info = (vg_system_info){.inputs = x.size[1],
                                 .outputs = y.size[1],
                                 .sequence_width = input.size[1],
                                 .step_work = graph_work(model->graph) / (double)steps};
    if (info->inputs != x.size[1] || info->outputs != y.size[1] || info->sequence_width != input.size[1])
        return VG_FAIL(error, VG_UNSUPPORTED, "the width of the model's output changes with the length of its input");
    return VG_OK;
}

static vg_status build(sequence_system *system, size_t steps, instance **result, vg_error *error)
{
    instance *made = calloc(1, sizeof *made);
    if (!made)
        return out_of_memory(error, "the graph");
    made->steps = steps;
    vg_status status = system->builder.build(system->builder.context, steps, &made->model, error);
    if (!status)
        status = check(&system->base.info, &made->model, steps, error);
    if (!status) {
        made->x = *made->model.x;
        made->y = *made->model.y;
        const graph_ends ends = {
            .inputs = EXPRS(made->model.input), .sources = EXPRS(&made->x), .results = EXPRS(&made->y)};
        status = graph_run_create(made->model.graph, ends, &made->run, error);
    }
    if (status)
        free_instances(made);
    else
        *result = made;
    return status;
}

/* An idle graph of this length, and if possible one that holds this trajectory. Otherwise the idle ones make way. */
static vg_status take(sequence_system *system, size_t steps, size_t trajectory, instance **taken, vg_error *error)
{
    pthread_mutex_lock(&system->lock);
    instance **best = NULL;
    for (instance **at = &system->idle; *at; at = &(*at)->next)
        if ((*at)->steps == steps && (!best || (*best)->holds != trajectory))
            best = at;
    vg_status status = VG_OK;
    if (best) {
        *taken = *best;
        *best = (*best)->next;
    } else if (steps && steps == system->misfit_steps) {
        status = VG_FAIL(error, VG_BAD_DATA, "%s", system->misfit.message);
    } else {
        free_instances(system->idle);
        system->idle = NULL;
        vg_error failure;
        status = build(system, steps, taken, &failure);
        if (status)
            vg_error_set(error, "%s", failure.message);
        if (status == VG_BAD_DATA) {
            system->misfit_steps = steps;
            system->misfit = failure;
        }
    }
    pthread_mutex_unlock(&system->lock);
    return status;
}

/* Accepts NULL. */
static void give_back(sequence_system *system, instance *taken)
{
    if (!taken)
        return;
    pthread_mutex_lock(&system->lock);
    taken->next = system->idle;
    system->idle = taken;
    pthread_mutex_unlock(&system->lock);
}

/* A graph with the values for the trajectory's first `steps` steps. Give it back even after a failure. */
static vg_status take_run(const sequence_run *stored, size_t steps, instance **taken, vg_error *error)
{
    *taken = NULL;
    vg_status status = take(stored->system, steps, stored->number, taken, error);
    if (status || (*taken)->holds == stored->number)
        return status;
    status = graph_forward((*taken)->run, (const double *[]){stored->inputs}, NULL, error);
    (*taken)->holds = status ? 0 : stored->number;
    return status;
}

static vg_status keep_outputs(sequence_run *stored, const instance *taken, vg_error *error)
{
    const expr *y = taken->model.y;
    stored->output_steps = y->shape.size[0];
    stored->outputs = new_doubles(1, y->count);
    if (!stored->outputs)
        return out_of_memory(error, "the model's output");
    graph_read(taken->run, y, stored->outputs);
    if (!isfinite(vector_largest(y->count, stored->outputs)))
        return VG_FAIL(error, VG_NUMERICAL, "the model's output is infinite or NaN on this input");
    return VG_OK;
}

static vg_status run(const vg_system *system, const vg_sequence *input, vg_trajectory **trajectory, vg_error *error)
{
    if (!input->steps)
        return VG_FAIL(error, VG_BAD_DATA, "a sequence of no steps has no output");
    sequence_run *made = calloc(1, sizeof *made);
    *trajectory = (vg_trajectory *)made;
    if (!made || !(made->inputs = new_doubles(input->steps, input->width)))
        return out_of_memory(error, "the trajectory");
    memcpy(made->inputs, input->values, input->steps * input->width * sizeof(double));
    made->system = (sequence_system *)system;
    made->steps = input->steps;
    pthread_mutex_lock(&made->system->lock);
    made->number = ++made->system->trajectories;
    pthread_mutex_unlock(&made->system->lock);

    instance *taken;
    vg_status status = take_run(made, input->steps, &taken, error);
    if (!status)
        status = keep_outputs(made, taken, error);
    give_back(made->system, taken);
    return status;
}

static void release_trajectory(vg_trajectory *trajectory)
{
    free(((sequence_run *)trajectory)->inputs);
    free(((sequence_run *)trajectory)->outputs);
}

static void release(vg_system *base)
{
    sequence_system *system = (sequence_system *)base;
    free_instances(system->idle);
    if (system->builder.release)
        system->builder.release(system->builder.context);
    pthread_mutex_destroy(&system->lock);
}

/* A graph whose y is narrowed to y_end. */
static vg_status take_for_end(const sequence_run *stored, size_t end, instance **taken, vg_error *error)
{
    const bool has_steps = stored->output_steps == stored->steps;
    const vg_status status = take_run(stored, has_steps ? stored->steps : end, taken, error);
    if (!status)
        (*taken)->y = expr_rows((*taken)->model.y, (has_steps ? end : (*taken)->model.y->shape.size[0]) - 1, 1);
    return status;
}

static bool read_output(const vg_trajectory *trajectory, size_t t, double *output)
{
    const sequence_run *stored = (const sequence_run *)trajectory;
    const size_t c = info_of(trajectory)->outputs;
    if (t == stored->steps || stored->output_steps == stored->steps) {
        memcpy(output, stored->outputs + (stored->output_steps - 1 - (stored->steps - t)) * c, c * sizeof *output);
        return true;
    }
    instance *taken;
    const bool has_run = !take_for_end(stored, t, &taken, NULL);
    if (has_run)
        graph_read(taken->run, &taken->y, output);
    give_back(stored->system, taken);
    return has_run;
}

static vg_status carry(const vg_trajectory *trajectory, sequence_rows d, direction way, vg_error *error)
{
    const sequence_run *stored = (const sequence_run *)trajectory;
    instance *taken;
    vg_status status = take_for_end(stored, d.end, &taken, error);
    if (!status) {
        taken->x = expr_rows(taken->model.x, d.first - 1, d.end + 1 - d.first);
        status = way == PULL ? graph_pull(taken->run, &d.output, &d.input, error)
                             : graph_push(taken->run, &d.input, &d.output, error);
    }
    give_back(stored->system, taken);
    return status;
}

static vg_status pull(const vg_trajectory *trajectory, sequence_rows d, vg_error *error)
{
    return carry(trajectory, d, PULL, error);
}

static vg_status push(const vg_trajectory *trajectory, sequence_rows d, vg_error *error)
{
    return carry(trajectory, d, PUSH, error);
}

static const system_type type = {.run = run,
                                 .release_trajectory = release_trajectory,
                                 .release = release,
                                 .output = read_output,
                                 .pull_sequence = pull,
                                 .push_sequence = push,
                                 .is_in_double = true};

vg_status system_from_sequence_graphs(sequence_builder builder, vg_system **system, vg_error *error)
{
    *system = NULL;
    sequence_system *made = malloc(sizeof *made);
    if (!made) {
        if (builder.release)
            builder.release(builder.context);
        return out_of_memory(error, "the system");
    }
    *made = (sequence_system){.base.type = &type, .builder = builder, .lock = PTHREAD_MUTEX_INITIALIZER};
    const vg_status status = build(made, builder.steps, &made->idle, error);
    if (status)
        vg_system_free(&made->base);
    else
        *system = &made->base;
    return status;
}
