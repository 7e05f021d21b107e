/* Chooses the starts, searches from them in waves, and merges what they find. */
#include "dynamics/fixed_points.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "linalg/vector.h"

enum {
    USUAL_STARTS = 256,
    FEWEST_STARTS = 8,
    WAVE = 8, /* searches that run side by side, and know the same landmarks */
    ROUNDS_BETWEEN = 3,
    SETTLING_STEPS = 200,
    MOST_RUNS = 64,
    LANDMARK_DOUBLES = 1 << 25,
};

/* n·block² of a system that gets the usual starts */
#define USUAL_WORK 2e6
/* As shares of the scale: the residual of a slow point, and the distances within which two points are one. */
#define SLOW 1e-2
#define SAME_POINT 1e-4
#define SAME_FLAT_POINT 1e-3
#define SAME_SLOW_POINT 2e-2
/* The entry of A⁻¹ from which the residual is too flat to place a point well. */
#define FLAT 1e6

typedef struct {
    step_map map;
    const vg_fixed_point_options *options;
    size_t round_size, workers;
    newton searchers[WAVE];
    double *visited, *starts; /* (round_size, n) each */
    double *mean, *deviation; /* (n) each, of the visited states */
    landmark *landmarks;      /* one for each point */
    vg_fixed_points *found;
    meter done;
} search;

typedef enum {
    DESCEND,
    SETTLE_AND_DESCEND, /* after some steps of F */
    SETTLE_AND_RELAX,
} approach;

typedef struct {
    search *s;
    size_t count;
    approach way;
    double *states;
    double residuals[WAVE];
} wave;

static vg_status search_share(void *context, size_t worker, vg_error *error)
{
    wave *job = context;
    search *s = job->s;
    vg_status status = VG_OK;
    for (size_t i = worker; !status && i < job->count; i += s->workers) {
        double *state = job->states + i * s->map.n;
        newton *w = &s->searchers[worker];
        status = newton_settle(w, job->way == DESCEND ? 0 : SETTLING_STEPS, state, error);
        if (!status && job->way == SETTLE_AND_RELAX)
            status = newton_relax(w, s->landmarks, s->found->count, state, &job->residuals[i], error);
        else if (!status)
            status = newton_search(w, s->landmarks, s->found->count, state, &job->residuals[i], error);
    }
    return status;
}

static vg_status add_point(search *s, const double *state, double residual, vg_error *error)
{
    const size_t n = s->map.n, index = s->found->count;
    double *memory = new_doubles(3, n);
    if (!memory)
        return out_of_memory(error, "the points");
    vg_fixed_point *point = &s->found->points[s->found->count++];
    *point = (vg_fixed_point){
        .state = memory, .residual = residual, .starts = 1, .real = memory + n, .imaginary = memory + 2 * n};
    memcpy(point->state, state, n * sizeof *state);
    landmark *mark = &s->landmarks[index];
    *mark = (landmark){point->state, NULL, SAME_SLOW_POINT * s->map.scale};
    if (!is_at_rest(&s->map, state, residual)) {
        point->kind = VG_POINT_SLOW;
        return VG_OK;
    }
    const vg_status status = newton_linearise(s->searchers, state, error);
    if (!status && index * n * s->map.block < LANDMARK_DOUBLES)
        mark->inverse = newton_inverse(s->searchers);
    const bool is_flat = !mark->inverse || vector_largest(n * s->map.block, mark->inverse) > FLAT;
    mark->radius = (is_flat ? SAME_FLAT_POINT : SAME_POINT) * s->map.scale;
    return status;
}

static vg_status merge_point(search *s, const double *state, double residual, vg_error *error)
{
    const double scale = s->map.scale, slow = s->options->slow > 0 ? s->options->slow : SLOW * scale;
    const bool is_fixed = is_at_rest(&s->map, state, residual);
    if (!is_fixed && !(residual < slow))
        return VG_OK;
    for (size_t i = 0; i < s->found->count; i++) {
        vg_fixed_point *point = &s->found->points[i];
        const double radius = is_fixed ? s->landmarks[i].radius : SAME_SLOW_POINT * scale;
        if ((!is_fixed || point->kind != VG_POINT_SLOW) && vector_distance(s->map.n, state, point->state) <= radius) {
            point->starts++;
            return VG_OK;
        }
    }
    return add_point(s, state, residual, error);
}

/* From the first `count` of `starts`. */
static vg_status search_starts(search *s, size_t count, approach way, vg_error *error)
{
    const size_t n = s->map.n;
    vg_status status = VG_OK;
    for (size_t first = 0; !status && first < count; first += WAVE) {
        wave job = {s, min_size(WAVE, count - first), way, s->starts + first * n, {0}};
        status = vg_parallel_for(s->workers, s->workers, search_share, &job, error);
        for (size_t i = 0; !status && i < job.count; i++)
            status = merge_point(s, job.states + i * n, job.residuals[i], error);
        if (!status)
            status = meter_advance(&s->done, job.count, error);
    }
    s->found->starts += count;
    return status;
}

/* Half way between two fixed points, of which one is number `first_new` or later: all such pairs, or random ones. */
static size_t start_between(search *s, size_t first_new, vg_random *random)
{
    const size_t n = s->map.n, points = s->found->count;
    const size_t pairs = (points - first_new) * (points + first_new - 1) / 2;
    size_t count = 0, newer = max_size(first_new, 1), older = 0;
    for (size_t pair = 0; pair < min_size(pairs, s->round_size); pair++) {
        if (pairs > s->round_size) {
            newer = points - 1 - vg_random_below(random, points - max_size(first_new, 1));
            older = vg_random_below(random, newer);
        }
        double *start = s->starts + count++ * n;
        vector_scale(n, 0.5, s->found->points[newer].state, start);
        vector_add(n, 0.5, s->found->points[older].state, start);
        older = (older + 1) % newer;
        newer += !older;
    }
    return count;
}

static void start_at_random(search *s, size_t count, vg_random *random)
{
    const size_t n = s->map.n;
    vg_random_normal(random, 1, count * n, s->starts);
    for (size_t i = 0; i < count * n; i++)
        s->starts[i] = s->mean[i % n] + s->deviation[i % n] * s->starts[i];
}

static void start_as_visited(search *s, size_t count)
{
    const size_t n = s->map.n;
    for (size_t i = 0; i < count; i++)
        memcpy(s->starts + i * n, s->visited + i * s->round_size / count * n, n * sizeof(double));
}

static vg_status search_everywhere(search *s, vg_error *error)
{
    const size_t size = s->round_size, few = (size + 7) / 8;
    vg_random random = {.seed = s->options->seed, .stream = VG_STREAM_PROBE};
    s->done.total = (double)((1 + ROUNDS_BETWEEN) * size + 5 * few);
    start_as_visited(s, few);
    vg_status status = search_starts(s, few, SETTLE_AND_RELAX, error);
    start_as_visited(s, few);
    if (!status)
        status = search_starts(s, few, SETTLE_AND_DESCEND, error);
    start_as_visited(s, size);
    if (!status)
        status = search_starts(s, size, DESCEND, error);
    for (size_t round = 0; !status && round < 3; round++) {
        start_at_random(s, few, &random);
        status = search_starts(s, few, round ? DESCEND : SETTLE_AND_DESCEND, error);
    }
    for (size_t round = 0, first_new = 0; !status && round < ROUNDS_BETWEEN && first_new < s->found->count; round++) {
        const size_t count = start_between(s, first_new, &random);
        first_new = s->found->count;
        status = search_starts(s, count, DESCEND, error);
    }
    return status;
}

/* Takes states at random steps of a few of the sequences. */
static vg_status visit(search *s, const vg_sequence *inputs, size_t count, vg_error *error)
{
    const size_t runs = min_size(min_size(count, MOST_RUNS), s->round_size);
    vg_random random = {.seed = s->options->seed, .stream = VG_STREAM_PROBE + 1};
    vg_status status = VG_OK;
    for (size_t run = 0; !status && run < runs; run++) {
        const vg_sequence *input = &inputs[run * count / runs];
        vg_trajectory *trajectory;
        status = vg_system_run(s->map.system, input, &trajectory, error);
        for (size_t i = run; !status && i < s->round_size; i += runs)
            vg_trajectory_state(trajectory, vg_random_below(&random, input->steps + 1), s->visited + i * s->map.n);
        vg_trajectory_free(trajectory);
    }
    return status;
}

/* States that hardly move, as with no input, set no scale. Then each entry is taken to have a deviation of 1. */
static vg_status measure_scale(search *s, vg_error *error)
{
    const size_t n = s->map.n, count = s->round_size;
    for (size_t i = 0; i < count; i++)
        vector_add(n, 1 / (double)count, s->visited + i * n, s->mean);
    for (size_t i = 0; i < count * n; i++)
        s->deviation[i % n] += pow(s->visited[i] - s->mean[i % n], 2) / (double)count;
    double variance = 0;
    for (size_t j = 0; j < n; j++)
        variance += s->deviation[j];
    if (!isfinite(variance))
        return VG_FAIL(error, VG_NUMERICAL, "the state overflows on this input; use fewer steps");
    const bool is_still = variance <= 1e-12 * ((double)n + vector_dot(n, s->mean, s->mean));
    for (size_t j = 0; j < n; j++)
        s->deviation[j] = is_still ? 1 : sqrt(s->deviation[j]);
    s->map.scale = sqrt(is_still ? (double)n : variance);
    return VG_OK;
}

static vg_status characterise_share(void *context, size_t worker, vg_error *error)
{
    search *s = context;
    newton *w = &s->searchers[worker];
    vg_status status = VG_OK;
    for (size_t i = worker; !status && i < s->found->count; i += s->workers)
        if (!(status = newton_linearise(w, s->found->points[i].state, error)))
            status = characterise(&s->map, w->jacobian, &s->found->points[i], error);
    return status;
}

static vg_status check(const vg_system *system, size_t count, const vg_fixed_point_options *options, vg_error *error)
{
    const vg_system_info *info = &system->info;
    if (!system->type->state || !system->type->pull)
        return VG_FAIL(error, VG_UNSUPPORTED,
                       "fixed points need a model that is run one step at a time, such as an RNN, LSTM or GRU, or one "
                       "step exported to ONNX");
    if (info->network && info->network->layers[info->recurrence.first].spec.level)
        return VG_FAIL(error, VG_UNSUPPORTED,
                       "an upper layer's input is not constant, so it has no fixed points apart from the layers below");
    if (info->block_size > VG_MAX_SEARCHED_STATE)
        return VG_FAIL(error, VG_LIMIT, "a state of %zu is past the limit of %d for finding fixed points",
                       info->block_size, VG_MAX_SEARCHED_STATE);
    if (options->starts > VG_MAX_STARTS)
        return VG_FAIL(error, VG_LIMIT, "%zu starts is past the limit of %d", options->starts, VG_MAX_STARTS);
    if (options->from ? !options->starts : !count)
        return VG_FAIL(error, VG_BAD_CALL, "the search needs an input, or states to start from");
    return VG_OK;
}

static vg_status prepare(search *s, vg_error *error)
{
    const size_t n = s->map.n, most_points = (6 + ROUNDS_BETWEEN) * s->round_size;
    s->visited = new_zeros(2 * s->round_size + 2, n);
    s->landmarks = calloc(most_points, sizeof *s->landmarks);
    s->found->points = calloc(most_points, sizeof *s->found->points);
    if (!s->visited || !s->landmarks || !s->found->points || !s->map.input.values)
        return out_of_memory(error, "the starts");
    s->starts = s->visited + s->round_size * n;
    s->mean = s->starts + s->round_size * n;
    s->deviation = s->mean + n;
    vg_status status = VG_OK;
    for (size_t i = 0; !status && i < s->workers; i++)
        status = newton_create(&s->searchers[i], &s->map, error);
    return status;
}

static vg_status find(search *s, const vg_sequence *inputs, size_t count, vg_error *error)
{
    const double *from = s->options->from;
    const size_t bytes = s->round_size * s->map.n * sizeof(double);
    vg_status status = prepare(s, error);
    if (status)
        return status;
    if (from) {
        memcpy(s->visited, from, bytes);
        memcpy(s->starts, from, bytes);
    }
    if ((!from && (status = visit(s, inputs, count, error))) || (status = measure_scale(s, error)))
        return status;
    status = from ? search_starts(s, s->round_size, DESCEND, error) : search_everywhere(s, error);
    if (!status)
        status = vg_parallel_for(s->workers, s->workers, characterise_share, s, error);
    return status ? status : arrange_points(s->visited, min_size(s->round_size, USUAL_STARTS), s->found, error);
}

static size_t usual_starts(const vg_system_info *info)
{
    const double work = (double)info->state_size * pow((double)info->block_size, 2);
    return (size_t)fmax(USUAL_STARTS * fmin(USUAL_WORK / work, 1), FEWEST_STARTS);
}

vg_status vg_fixed_points_find(const vg_system *system, const vg_sequence *inputs, size_t count,
                               const vg_fixed_point_options *options, vg_fixed_points *found, vg_error *error)
{
    const vg_system_info *info = &system->info;
    *found = (vg_fixed_points){.state_size = info->state_size};
    vg_status status = check(system, count, options, error);
    if (status)
        return status;
    const size_t width = info->sequence_width ? info->sequence_width : info->inputs;
    double *zero = new_zeros(1, width);
    search s = {
        .map = {system, {1, width, options->hold ? options->hold : zero, NULL}, info->state_size, info->block_size, 0},
        .options = options,
        .round_size = options->starts ? options->starts : usual_starts(info),
        .workers = min_size(vg_thread_count(options->threads), WAVE),
        .found = found,
        .done = {.progress = options->progress, .total = (double)options->starts}};
    const fenv_t callers = enter_default_arithmetic();
    status = find(&s, inputs, count, error);
    fesetenv(&callers);
    for (size_t i = 0; i < s.workers; i++)
        newton_free(&s.searchers[i]);
    for (size_t i = 0; i < found->count; i++)
        free(s.landmarks[i].inverse);
    free(s.landmarks);
    free(s.visited);
    free(zero);
    if (status)
        vg_fixed_points_free(found);
    return status;
}

void vg_fixed_points_free(vg_fixed_points *found)
{
    if (!found)
        return;
    for (size_t i = 0; i < found->count; i++)
        free(found->points[i].state);
    free(found->points);
    free(found->mean);
    free(found->components);
    *found = (vg_fixed_points){0};
}
