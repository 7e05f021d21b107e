/* A file's graph in a subject: as the system that is analysed, or as what stands before and after a recurrent part. */
#include "io/subject/whole.h"

#include <math.h>
#include <stdlib.h>

#include "base/errors.h"
#include "base/memory.h"
#include "flow/systems/graphs.h"
#include "linalg/vector.h"

static const char WHOLE_NAME[] = "model";

static bool is_step_graph(const vg_subject_options *s, const whole *model)
{
    feed f;
    const bool steps = !feed_create(&f, model, s, 0, NULL) && f.by_steps;
    feed_free(&f);
    return steps;
}

/* The user asks about the model, and no option speaks of one recurrent part. */
static bool may_judge_whole(const vg_subject_options *s)
{
    const bool names_part = s->select || s->tensors || s->layer != VG_NO_INDEX || s->direction != VG_NO_CHOICE;
    const bool changes_part = !isnan(s->radius) || s->state || s->state_array || s->closed_loop;
    return s->needs_answer && !s->keeps_part && !s->keeps_block && !names_part && !changes_part;
}

bool subject_wants_whole(const vg_subject_options *s, const vg_subject *it)
{
    const whole *model = model_whole(it->model);
    size_t index;
    if (!model || s->without_input || s->layer != VG_NO_INDEX || s->direction != VG_NO_CHOICE || s->skip_front_end ||
        s->embedding)
        return false;
    if (s->select)
        return same_text(s->select, WHOLE_NAME) && (vg_model_select(it->model, s->select, &index, NULL) ||
                                                    !same_text(vg_model_part(it->model, index)->name, WHOLE_NAME));
    const size_t parts = vg_model_part_count(it->model);
    if ((s->needs_head || s->needs_state || s->closed_loop) && is_step_graph(s, model))
        return true;
    if (parts > 1 && may_judge_whole(s))
        return true;
    return !parts || (!s->closed_loop && (it->block == VG_BLOCK_INPUT || (s->needs_head && parts > 1)));
}

vg_status subject_open_graph(const vg_subject_options *s, const part_plan *plan, vg_subject *it, vg_error *error)
{
    const whole *model = model_whole(it->model);
    if (!model && (s->set || s->carry || s->feed || s->read || s->time_axis != VG_NO_INDEX))
        return VG_FAIL(error, VG_BAD_CALL,
                       "--set, --carry, --feed, --read and --time-axis need a file that records its graph");
    if (!model || s->without_input)
        return VG_OK;
    if (it->graph) {
        it->graph->plan = plan;
        return VG_OK;
    }
    it->graph = calloc(1, sizeof *it->graph);
    if (!it->graph)
        return out_of_memory(error, "the graph");
    it->graph->plan = plan;
    const vg_status status = feed_create(&it->graph->feed, model, s, plan ? plan->port : 0, error);
    if (status == VG_BAD_DATA && plan && !s->set) { /* the part is still usable on its own input */
        subject_free_graph(it);
        return VG_OK;
    }
    return status;
}

void subject_free_graph(vg_subject *it)
{
    if (it->graph) {
        wiring_free(&it->graph->first);
        feed_free(&it->graph->feed);
        vg_batch_free(&it->graph->given);
    }
    free(it->graph);
    it->graph = NULL;
}

static void describe_feed(const vg_subject_options *s, vg_subject *it)
{
    const feed *f = &it->graph->feed;
    const port *inputs = f->model->inputs.items, *outputs = f->model->outputs.items;
    vg_notes_add(&it->description, "input: %s the model's input '%s', of shape %s",
                 f->by_steps ? "each step fills" : "a sequence fills", f->fed.name, port_shape_text(&f->fed).text);
    if (!f->by_steps && f->fed.time_guessed)
        vg_notes_add(&it->description, "assumed: axis %d of '%s' is time (the file does not show it; see --time-axis)",
                     f->fed.time_axis, f->fed.name);
    vg_error pairs = {""};
    for (size_t i = 0; i < f->model->inputs.count; i++)
        if (f->roles[i].is_state && strlen(pairs.message) < 300)
            error_append(&pairs, "%s'%s' ← '%s'", *pairs.message ? ", " : "", inputs[i].name,
                         outputs[f->roles[i].next].name);
    if (f->state_count)
        vg_notes_add(&it->description, "%s: the state is %s%s, from zero%s", s->carry ? "network" : "assumed",
                     pairs.message, strlen(pairs.message) < 300 ? "" : " and so on",
                     s->carry ? "" : " (paired in order; see --carry)");
    if (f->model->outputs.count > 1 + f->state_count && !s->read && (!it->graph->plan || s->needs_head))
        vg_notes_add(&it->description, "assumed: y is the first output, '%s' (see --read)", outputs->name);
}

static void keep_whole_calls(vg_subject *it)
{
    const feed *f = &it->graph->feed;
    size_t left_over = 0;
    for (size_t i = 0; i < it->batch.count; i++) {
        vg_sequence *sequence = &it->batch.sequences[i];
        const size_t steps = feed_usable_steps(f, sequence->steps);
        left_over += sequence->steps - steps;
        sequence->steps = steps;
        if (it->batch.padding)
            it->batch.padding[i] = min_size(it->batch.padding[i], steps - 1);
    }
    if (f->fed.call_steps)
        vg_notes_add(&it->description,
                     "input: the stateful model is called on %zu step%s at a time, with %zu left over",
                     f->fed.call_steps, plural(f->fed.call_steps), left_over);
    if (f->fed.stateful && it->batch.count > 1)
        vg_notes_add(&it->description, "assumed: the stateful model is reset before each sequence (if they follow each "
                                       "other, give them as one series, with no --window)");
}

static void advise_on_failure(const vg_subject_options *s, const vg_subject *it, vg_status status, vg_error *error)
{
    const feed *f = &it->graph->feed;
    const size_t steps = model_batch(it)->sequences->steps, recorded = feed_recorded_steps(f);
    failure_in(s->model, status, error);
    if (status == VG_BAD_DATA && recorded && steps != recorded)
        error_append(error, "\nThe input has %zu steps where the file records %zu; --window cuts longer sequences.",
                     steps, recorded);
    else if (status == VG_BAD_DATA && f->by_steps && model_batch(it)->sequences->width == 1 && !s->frame)
        error_append(error, "\nIf the model takes many samples at a time, give their number with --frame.");
    else if (it->graph->plan && status != VG_BAD_CALL)
        error_append(error, "\nWith --skip-front-end, --input is the recurrent part's own, of width %zu.",
                     it->network->inputs);
    else if (status == VG_UNSUPPORTED && vg_model_part_count(it->model))
        error_append(error, "\nIts recurrent parts can still be analysed, as with --select %s.",
                     vg_model_part(it->model, 0)->name);
}

static vg_status feed_part(const vg_subject_options *s, vg_subject *it, vg_error *error)
{
    struct vg_subject_graph *use = it->graph;
    use->given = it->batch;
    const vg_status status = run_front_end(&use->feed, watched_part(it), &use->given, &it->batch, error);
    const vg_front_end *front = &it->source->front_end;
    const size_t recorded = feed_recorded_steps(&use->feed);
    if (status == VG_BAD_DATA && recorded && use->given.sequences->steps != recorded && !front->other &&
        !front->embedding && use->given.sequences->width == it->network->inputs) {
        it->batch = use->given; /* nothing stands in front, so the part can take a length that the graph cannot */
        use->given = (vg_batch){0};
        use->is_fed = false;
        vg_notes_add(&it->description, "assumed: the part starts from a zero state (the graph takes %zu steps only)",
                     recorded);
        return VG_OK;
    }
    if (status)
        return status;
    const vg_sequence *own = it->batch.sequences;
    if (front->other || front->embedding || own->steps != use->given.sequences->steps)
        vg_notes_add(&it->description,
                     "input: the model is run as far as the part, where the first sequence has %zu step%s of width %zu",
                     own->steps, plural(own->steps), own->width);
    if (own->state && !s->state)
        vg_notes_add(&it->description, "input: the initial state is the one that the model gives the part");
    it->has_head = !use->feed.by_steps && !s->tensors && !s->state && !s->state_array;
    return VG_OK;
}

static void describe_whole(const vg_subject_options *s, vg_subject *it, const wiring *w)
{
    const feed *f = &it->graph->feed;
    const bool is_hidden = w->y != w->output.value;
    vg_notes_add(&it->description, "network: all of %s (%s); y_T has %zu entr%s: %s%s'%s'", s->model,
                 vg_model_format(it->model), expr_size(w->y, 1), expr_size(w->y, 1) == 1 ? "y" : "ies",
                 w->has_steps || f->by_steps ? "the last step of " : "all of ",
                 is_hidden ? "the hidden state that is multiplied by the vocabulary to give " : "the output ",
                 f->model->outputs.items[f->output].name);
    if (w->steps < feed_recorded_steps(f))
        vg_notes_add(&it->description, "assumed: the model's layers may be run on %zu steps, where it declares %zu",
                     w->steps, feed_recorded_steps(f));
    if (w->state)
        vg_notes_add(&it->description, "network: a step graph, with a state of %zu", w->state->count);
}

static vg_status wire_whole(const struct vg_subject_graph *use, size_t steps, wiring *w, vg_error *error)
{
    const size_t recorded = feed_recorded_steps(&use->feed);
    *w = (wiring){0};
    /* One step would be broadcast against a table of positions, where any other length fails. */
    const bool may_be_cut = use->feed.model->takes_fewer_steps && steps > 1 && steps < recorded;
    if (recorded && steps != recorded && !may_be_cut)
        return VG_FAIL(error, VG_BAD_DATA, "its graph is fixed to sequences of %zu steps", recorded);
    const vg_status status = wire(&use->feed, (watch){0}, steps, use->width, w, error);
    return status || w->output.value ? status : VG_FAIL(error, w->output.status, "%s", w->output.reason);
}

static vg_status build_sequence_graph(void *context, size_t steps, sequence_graph *made, vg_error *error)
{
    struct vg_subject_graph *use = context;
    const vg_status status = use->first.output.value ? VG_OK : wire_whole(use, steps, &use->first, error);
    *made = (sequence_graph){use->first.lowering.graph, use->first.input, use->first.x, use->first.y};
    use->first = (wiring){0};
    return status;
}

/* Lowering reads every weight, so the first graph serves all who ask for it. */
static vg_status wire_first(const vg_subject *it, vg_error *error)
{
    struct vg_subject_graph *use = it->graph;
    if (use->first.output.value)
        return VG_OK;
    use->width = it->batch.sequences->width;
    const vg_status status = wire_whole(use, it->batch.sequences->steps, &use->first, error);
    if (status)
        wiring_free(&use->first);
    return status;
}

static vg_status make_whole_system(const vg_subject_options *s, vg_subject *it, vg_error *error)
{
    if (!isnan(s->radius))
        return VG_FAIL(error, VG_BAD_CALL, "--radius rescales one recurrent part; name it with --select");
    if (it->block == VG_BLOCK_OUTPUT && !s->keeps_block)
        it->block = VG_BLOCK_INPUT;
    it->parts = calloc(2, sizeof *it->parts);
    if (!it->parts)
        return out_of_memory(error, "the parts");
    memcpy(it->parts[it->part_count++].name, WHOLE_NAME, sizeof WHOLE_NAME);
    const vg_status status = wire_first(it, error);
    if (status)
        return status;
    const wiring w = it->graph->first;
    describe_whole(s, it, &w);
    if (!w.state)
        return system_from_sequence_graphs(
            (sequence_builder){.build = build_sequence_graph, .context = it->graph, .steps = w.steps},
            &it->parts->system, error);
    it->graph->first = (wiring){0};
    return system_from_step_graph((step_graph){w.lowering.graph, w.input, w.state, w.x, w.y, w.next},
                                  &it->parts->system, error);
}

/* An answer about the part would be taken for the model's, so where the two differ the model takes its place. */
static void choose_what_to_judge(const vg_subject_options *s, vg_subject *it)
{
    it->bypass = find_bypass(&it->graph->feed, watched_part(it), it->batch.sequences);
    if (!it->bypass || !may_judge_whole(s) || wire_first(it, NULL))
        return;
    vg_notes_add(&it->description, "network: that part is not judged alone, since %s", it->bypass);
    vg_network_free(it->network);
    it->network = NULL;
    it->source = NULL;
    it->graph->plan = NULL;
    it->bypass = NULL;
}

double subject_saturated_share(const vg_subject *it)
{
    vg_network *network = NULL;
    vg_batch own = {0};
    double share = 0;
    const vg_batch first = {.count = 1, .sequences = it->batch.sequences};
    if (!it->graph->feed.by_steps && !vg_model_network(it->model, 0, &network, NULL) &&
        !run_front_end(&it->graph->feed, (watch){model_plan(it->model, 0), network, {0}}, &first, &own, NULL))
        share = vg_batch_examine(&own, network).saturated;
    vg_batch_free(&own);
    vg_network_free(network);
    return share;
}

vg_status subject_run_graph(const vg_subject_options *s, vg_subject *it, vg_error *error)
{
    if (!is_fed(it))
        return VG_OK;
    keep_whole_calls(it);
    if (s->needs_answer && it->graph->plan && !it->graph->feed.by_steps)
        choose_what_to_judge(s, it);
    describe_feed(s, it);
    const vg_status status = it->graph->plan ? feed_part(s, it, error) : make_whole_system(s, it, error);
    if (status)
        advise_on_failure(s, it, status, error);
    return status;
}

vg_status vg_subject_head_gradients(const vg_subject *subject, size_t part, vg_gradient *gradients, bool *reads_last,
                                    vg_error *error)
{
    if (!subject->has_head)
        return VG_FAIL(error, VG_UNSUPPORTED, "the subject's input does not go through a graph with a head");
    watch cut = watched_part(subject);
    cut.cut = subject->parts[part].recurrence;
    wiring w = {0};
    vg_status status = VG_OK;
    *reads_last = true;
    for (size_t i = 0; !status && i < subject->batch.count; i++) {
        const vg_sequence *input = &subject->graph->given.sequences[subject->batch.first + i];
        vg_trajectory *trajectory = NULL;
        status = wire_for(&subject->graph->feed, cut, input, &w, error);
        if (!status && !w.run)
            status = prepare_head(&w, error);
        if (!status)
            status = wiring_run(&w, input, 0, error);
        if (!status)
            status = vg_subject_trajectory(subject, part, i, &trajectory, error);
        if (!status)
            status = gradient_through_head(&w, trajectory, &gradients[i], reads_last, error);
        vg_trajectory_free(trajectory);
    }
    wiring_free(&w);
    return status;
}
