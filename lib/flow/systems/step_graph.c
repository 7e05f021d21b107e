/* A graph that takes one step. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "flow/systems/graphs.h"
#include "flow/systems/history.h"
#include "graph/run.h"
#include "linalg/vector.h"

typedef struct {
    vg_system base;
    step_graph model;
} step_system;

typedef struct {
    graph_run *run;
} workspace;

static const step_graph *model_of(const vg_system *system)
{
    return &((const step_system *)system)->model;
}

static vg_status create_run(const step_graph *model, graph_run **run, vg_error *error)
{
    const graph_ends ends = {.inputs = EXPRS(model->state, model->input),
                             .sources = EXPRS(model->state, model->x),
                             .results = EXPRS(model->next, model->y)};
    return graph_run_create(model->graph, ends, run, error);
}

static vg_status run_step(const vg_trajectory *trajectory, graph_run *run, size_t t, double *const *results,
                          vg_error *error)
{
    return graph_forward(run, (const double *[]){state_at(trajectory, t - 1), input_at(trajectory, t)}, results, error);
}

static vg_status run(const vg_system *system, const vg_sequence *input, vg_trajectory **trajectory, vg_error *error)
{
    const size_t n = system->info.state_size, c = system->info.outputs;
    graph_run *steps_run = NULL;
    vg_status status = history_create(system, input, true, trajectory, error);
    if (!status)
        status = create_run(model_of(system), &steps_run, error);
    for (size_t t = 1; !status && t <= input->steps; t++) {
        double *results[] = {state_at(*trajectory, t), output_at(*trajectory, t)};
        status = run_step(*trajectory, steps_run, t, results, error);
        if (!status && !(isfinite(vector_largest(n, results[0])) && isfinite(vector_largest(c, results[1]))))
            status = VG_FAIL(error, VG_NUMERICAL, "the model's state or output is infinite or NaN at step %zu", t);
    }
    graph_run_free(steps_run);
    return status;
}

static void release(vg_system *system)
{
    graph_free(model_of(system)->graph);
}

static vg_status prepare(stepper *w, size_t *scratch_doubles, vg_error *error)
{
    *scratch_doubles += scratch_size(w->count, info_of(w->trajectory)->inputs, 1, 0);
    workspace *own = calloc(1, sizeof *own);
    w->own = own;
    return own ? create_run(model_of(w->trajectory->system), &own->run, error) : out_of_memory(error, "the graph");
}

static graph_run *run_of(const stepper *w)
{
    return ((workspace *)w->own)->run;
}

static void release_stepper(stepper *w)
{
    graph_run_free(run_of(w));
}

static vg_status pull(stepper *w, size_t t, step_rows d, vg_error *error)
{
    scratch s = w->scratch;
    const rows input = d.input.value ? scratch_rows(&s, d.state.count, d.input.width) : d.input;
    vg_status status = run_step(w->trajectory, run_of(w), t, NULL, error);
    if (!status)
        status = graph_pull(run_of(w), (rows[]){d.state, d.output}, (rows[]){d.state, input}, error);
    if (!status && input.value)
        rows_add(d.input, input, &s);
    return status;
}

static vg_status push(stepper *w, size_t t, step_rows d, vg_error *error)
{
    const vg_status status = run_step(w->trajectory, run_of(w), t, NULL, error);
    return status ? status : graph_push(run_of(w), (rows[]){d.state, d.input}, (rows[]){d.state, d.output}, error);
}

static const system_type type = {.run = run,
                                 .release_trajectory = history_release,
                                 .release = release,
                                 .state = history_state,
                                 .output = history_output,
                                 .prepare = prepare,
                                 .release_stepper = release_stepper,
                                 .pull = pull,
                                 .push = push};

static vg_status check(const step_graph *model, vg_error *error)
{
    const vg_status status = graph_status(model->graph, error);
    if (status)
        return status;
    if (!model->input->count || !model->x->count || !model->y->count || !model->state->count)
        return VG_FAIL(error, VG_BAD_DATA, "the model's input, output or state is empty");
    if (model->next->count != model->state->count)
        return VG_FAIL(error, VG_BAD_DATA, "the model takes a state of %zu entries, but returns one of %zu",
                       model->state->count, model->next->count);
    return VG_OK;
}

vg_status system_from_step_graph(step_graph model, vg_system **system, vg_error *error)
{
    *system = NULL;
    const vg_status status = check(&model, error);
    step_system *made = status ? NULL : malloc(sizeof *made);
    if (!made) {
        graph_free(model.graph);
        return status ? status : out_of_memory(error, "the system");
    }
    const size_t n = model.state->count;
    vg_slice output = {0};
    if (expr_find_within(model.y, model.next, &output.first))
        output.size = model.y->count;
    made->model = model;
    made->base = (vg_system){&type,
                             {.inputs = model.x->count,
                              .outputs = model.y->count,
                              .state_size = n,
                              .sequence_width = model.input->count,
                              .block_size = n,
                              .output = output,
                              .start = {0, n},
                              .layer_count = 1}};
    *system = &made->base;
    return VG_OK;
}
