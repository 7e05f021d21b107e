/* vegrad fixed-points: where the state rests under a constant input, and how stable it is there. */
#include "commands.h"
#include "shared/parts.h"

static const command_help HELP = {
    .operands = "[MODEL]",
    .max_operands = 1,
    .summary =
        "Finds the states that a step under a constant input leaves in place (fixed points) or nearly so (slow\n"
        "points), and prints each one's stability and time scales as CSV. Stable points hold memories, and saddles\n"
        "lie between them. The search starts from states that the input leads to, and from random ones.",
    .examples = "vegrad train --task flip-flop --hidden 32 -o bits.safetensors\n"
                "vegrad fixed-points bits.safetensors --plot cube.png\n"
                "vegrad fixed-points model.pt --input batch.npy --hold 0 --states points.csv\n"
                "vegrad fixed-points forecaster.pt --input series.csv --closed-loop 200 --plot orbit.png",
};

static const char COLUMNS[] =
    "part,point,kind,residual,spectral_radius,unstable_directions,decay_time,escape_time,period,starts,pc1,pc2,pc3";

enum { NOISE_SEQUENCES = 16, DRAWN_SEQUENCES = 32, DRAWN_STEPS = 2000 };

typedef struct {
    number_list hold;
    size_t starts;
    double slow;
    const char *states, *trajectories;
} search_settings;

static void take_mean(const vg_batch *batch, double *x)
{
    size_t steps = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const vg_sequence *input = &batch->sequences[i];
        for (size_t t = batch->padding ? batch->padding[i] : 0; t < input->steps; t++) {
            steps++;
            for (size_t j = 0; j < input->width; j++)
                x[j] += (input->values[t * input->width + j] - x[j]) / (double)steps;
        }
    }
}

/* For the caller to free. */
static double *constant_input(const vg_subject *it, const vg_subject_options *of_subject, number_list hold)
{
    const vg_system_info *info = vg_system_describe(it->parts->system);
    const size_t width = it->batch.sequences->width;
    const bool takes_mean = !hold.count && of_subject->input && !of_subject->closed_loop;
    if (hold.count > 1 && hold.count != width)
        usage_error("--hold has %zu numbers, but a step of the input has %zu", hold.count, width);
    if (takes_mean && !it->stack && info->sequence_width && info->sequence_width != info->inputs)
        usage_error("the input is tokens, which have no mean; name the token to repeat with --hold");
    double *x = allocate(width, sizeof *x);
    for (size_t j = 0; hold.count && j < width; j++)
        x[j] = hold.values[j % hold.count];
    if (takes_mean)
        take_mean(&it->batch, x);
    if (!hold.count && !of_subject->closed_loop)
        note("the input is held at %s (see --hold)%s", takes_mean ? "its mean" : "zero",
             it->stack ? "" : ", and the sequences only give states to start from");
    return x;
}

static void write_place(table *rows, const vg_fixed_points *found, const double *state)
{
    double place[VG_COMPONENTS];
    vg_fixed_points_project(found, state, place);
    for (size_t i = 0; i < VG_COMPONENTS; i++)
        table_number(rows, rounded(place[i], 1e-9));
}

/* All but the place. */
static void write_point(table *rows, const char *part, size_t index, const vg_fixed_point *point)
{
    table_text(rows, part);
    table_size(rows, index);
    table_text(rows, vg_point_kind_name(point->kind));
    table_number(rows, rounded(point->residual, 1e-3 * point->residual));
    table_number(rows, rounded(point->spectral_radius, 1e-12 * point->spectral_radius));
    table_size(rows, point->unstable_directions);
    const double times[] = {point->decay_time, point->escape_time, point->period};
    for (size_t j = 0; j < COUNT_OF(times); j++)
        table_optional(rows, rounded(times[j], 1e-6 * times[j]));
    table_size(rows, point->starts);
}

static void write_trajectories(const char *path, const vg_subject *it, const vg_fixed_points *found)
{
    table *rows = table_open(path, "sequence,step,pc1,pc2,pc3");
    double *state = allocate(found->state_size, sizeof *state);
    for (size_t i = 0, drawn = 0; i < it->batch.count && i < DRAWN_SEQUENCES && drawn < DRAWN_STEPS; i++) {
        vg_error error;
        vg_trajectory *trajectory;
        check(vg_subject_trajectory(it, 0, i, &trajectory, &error), &error);
        for (size_t t = 0; t <= DRAWN_STEPS && vg_trajectory_state(trajectory, t, state); t++, drawn++) {
            table_size(rows, it->batch.first + i);
            table_size(rows, t);
            write_place(rows, found, state);
        }
        vg_trajectory_free(trajectory);
    }
    free(state);
    table_close(rows);
}

static void write_states(const char *path, const vg_fixed_points *found)
{
    const size_t room = found->state_size * NUMBER_TEXT;
    char *header = allocate(room, 1);
    for (size_t j = 0, used = 0; j < found->state_size; j++)
        used += (size_t)snprintf(header + used, room - used, "%ss%zu", j ? "," : "", j);
    table *rows = table_open(path, header);
    for (size_t i = 0; i < found->count; i++)
        table_numbers(rows, found->state_size, found->points[i].state);
    table_close(rows);
    free(header);
}

static void summarise(const char *name, const vg_fixed_points *found)
{
    size_t counts[VG_POINT_KIND_COUNT] = {0};
    for (size_t i = 0; i < found->count; i++)
        counts[found->points[i].kind]++;
    note("%s: %zu point%s from %zu starts: %zu stable, %zu marginal, %zu saddle%s, %zu unstable and %zu slow", name,
         found->count, plural(found->count), found->starts, counts[VG_POINT_STABLE], counts[VG_POINT_MARGINAL],
         counts[VG_POINT_SADDLE], plural(counts[VG_POINT_SADDLE]), counts[VG_POINT_UNSTABLE], counts[VG_POINT_SLOW]);
    if (counts[VG_POINT_STABLE] > 1)
        note("  each stable point can hold a memory for as long as the input stays the same");
    else if (!counts[VG_POINT_STABLE] && !counts[VG_POINT_MARGINAL])
        note("  no stable point was found: the state may cycle, drift or be chaotic, or rest very far away");
    size_t lone = 0;
    for (size_t i = 0; i < found->count; i++)
        lone += found->points[i].starts == 1;
    if (lone)
        note("  %zu came from a single start, so more --starts may find more", lone);
}

/* The files and the figure are about one part. */
static void print_points(const vg_subject *it, const search_settings *s, const vg_fixed_points *found)
{
    if (s->states)
        write_states(s->states, found);
    if (s->trajectories)
        write_trajectories(s->trajectories, it, found);
    const char *drawn = results_plot_path() ? scratch_path(NULL) : "";
    if (*drawn)
        write_trajectories(drawn, it, found);
    table *rows = results_open(COLUMNS);
    for (size_t part = 0; part < it->part_count; part++)
        for (size_t i = 0; i < found[part].count; i++) {
            write_point(rows, it->parts[part].name, i, &found[part].points[i]);
            write_place(rows, &found[part], found[part].points[i].state);
        }
    results_close(rows, "fixed_points.gp", PLOT_ARGUMENTS(drawn, it->title));
    for (size_t part = 0; part < it->part_count; part++)
        summarise(it->parts[part].name, &found[part]);
}

/* A row for each layer of a state-space model, up to the first whose input matters and does not come to rest. */
static void print_linear_points(const vg_subject *it, const double *x)
{
    vg_fixed_point *points = allocate(it->part_count, sizeof *points);
    vg_error error;
    vg_status status = VG_OK;
    size_t count = 0;
    while (count < it->part_count &&
           !(status = vg_linear_fixed_point(it->parts[count].system, x, &points[count], &error)))
        count++;
    if (status && (!count || status != VG_UNSUPPORTED))
        fail("%s: %s", it->parts[count].name, error.message);
    table *rows = table_open(results_path(), COLUMNS);
    for (size_t part = 0; part < count; part++) {
        write_point(rows, it->parts[part].name, 0, &points[part]);
        for (size_t i = 0; i < VG_COMPONENTS; i++)
            table_text(rows, "");
    }
    table_close(rows);
    note("a state-space layer is linear in its state, so it has one fixed point, and no attractors to choose among");
    if (status)
        note("left out from %s on: %s", it->parts[count].name, error.message);
    free(points);
}

static void search_parts(const vg_subject *it, const search_settings *s, const vg_fixed_point_options *options)
{
    vg_fixed_points *found = allocate(it->part_count, sizeof *found);
    for (size_t part = 0; part < it->part_count; part++) {
        vg_error error;
        progress_part(part, it->part_count);
        check(vg_fixed_points_find(it->parts[part].system, it->batch.sequences, it->batch.count, options, &found[part],
                                   &error),
              &error);
    }
    progress_clear();
    print_points(it, s, found);
    for (size_t part = 0; part < it->part_count; part++)
        vg_fixed_points_free(&found[part]);
    free(found);
}

static void search_options(search_settings *s)
{
    options_group("The search");
    option_numbers("hold=X,...", &s->hold, -INFINITY, INFINITY,
                   "the constant input, as the model gets it: one number, or one a feature (default: the mean of "
                   "--input, or else zero)");
    option_size("starts=N", &s->starts, 1, VG_MAX_STARTS, "in each round (default: 256, or fewer for a large state)");
    option_number("slow=R", &s->slow, ABOVE_ZERO, INFINITY,
                  "keep slow points whose residual is below this (default: a hundredth of the states' spread)");
    option_output_file("states=FILE", &s->states, "write each point's state as a row of CSV, which --state reads");
    option_output_file("trajectories=FILE", &s->trajectories, "write the first sequences' paths in the components");
}

int command_fixed_points(int argc, char **argv)
{
    vg_subject_options of_subject = vg_subject_defaults();
    search_settings s = {0};
    of_subject.samples = NOISE_SEQUENCES;
    of_subject.needs_state = true;
    of_subject.block = VG_BLOCK_STATE;
    search_options(&s);
    subject_options(&of_subject, WITH_INPUT);
    results_options();
    subject_parse(argc, argv, &HELP, &of_subject);

    vg_subject it;
    subject_load(&of_subject, &it);
    if (it.stack)
        options_refuse("starts slow states trajectories plot",
                       "belongs to the search, which a state-space layer does not need: its state is linear");
    if (it.part_count > 1 && (s.states || s.trajectories || results_plot_path()))
        usage_error("the network has %zu states apart; for a figure or a file of one, give --direction", it.part_count);
    double *x = constant_input(&it, &of_subject, s.hold);
    if (it.stack)
        print_linear_points(&it, x);
    else
        search_parts(&it, &s,
                     &(vg_fixed_point_options){x, s.starts, NULL, s.slow, of_subject.seed, of_subject.threads,
                                               progress_start("fixed points")});
    free(x);
    vg_subject_free(&it);
    return EXIT_SUCCESS;
}
