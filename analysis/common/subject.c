#include "common/subject.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/program.h"

static const char GENERATED[] = "hidden layers input-width init gain forget-bias chrono";
static const char FROM_FILE[] = "select tensors embedding skip-front-end set carry feed read time-axis expect";
static const char ANY_NETWORK[] = "radius leak activation gate-activation gru-reset layer direction state";
static const char INPUT_FILE[] = "columns lengths embedding normalize offset scale window stride time-first "
                                 "skip-front-end gaps frame hop expect batch-first";
static const char NOISE[] = "steps samples input-scale";

static const char *init_name(int init)
{
    return vg_init_name((vg_init)init);
}

static const char *activation_name(int activation)
{
    return vg_activation_name((vg_activation)activation);
}

static const char *block_name(int block)
{
    return vg_block_name((vg_block)block);
}

static void generated_options(vg_subject_options *s, unsigned groups)
{
    options_group("A generated network, when there is no MODEL");
    option_named("cell", &s->cell, VG_SUBJECT_CELL_COUNT, vg_subject_cell_name, "the kind of cell or block");
    option_size("hidden=N", &s->hidden, 1, VG_MAX_DIAGONAL, "hidden units in a layer");
    option_size("layers=N", &s->layers, 1, VG_MAX_LAYERS, "layers in the stack");
    if (groups & WITH_INPUT)
        option_size("input-width=D", &s->input_width, 1, VG_MAX_WIDTH,
                    "features of the input (default: the input file's, or else as many as units)");
    option_named("init", &s->init, VG_INIT_COUNT, init_name, "how W_hh is drawn");
    option_number("gain=G", &s->gain, 0, INFINITY, "multiplies W_hh; gaussian draws from N(0, G²/N)");
    option_number("forget-bias=B", &s->forget_bias, -INFINITY, INFINITY, "the bias of an LSTM's f or a GRU's z");
    option_number("chrono=T", &s->chrono, 3, INFINITY, "draw the forget bias for time scales up to T steps");
    option_size("seed=S", &s->seed, 0, NO_INDEX, "for the weights and the noise");
}

static void network_options(vg_subject_options *s, unsigned groups)
{
    options_group("Any network");
    option_number("radius=R", &s->radius, 0, INFINITY, "rescale W_hh (each gate's block) to this spectral radius");
    option_named("activation", &s->activation, VG_ACTIVATION_COUNT, activation_name,
                 "the activation, where the file does not record it (default: tanh)");
    option_named("gate-activation", &s->gate_activation, VG_ACTIVATION_COUNT, activation_name,
                 "the gates' activation, where it is not recorded (default: sigmoid)");
    option_choice("gru-reset=after|before", &s->gru_reset, "the side of the product with W_hn where a GRU resets");
    option_number("leak=A", &s->leak, ABOVE_ZERO, INFINITY,
                  "the leak rate of an rnn or rate cell: h ← (1 - A) h + A (...)");
    option_text("select=NAME", &s->select, "one of a file's recurrent parts, as 'vegrad inspect' lists them");
    option_text("tensors=ROLE=NAME,...", &s->tensors,
                "name a layer's tensors by hand: w_hh, w_xh, b_xh, b_hh, tau, w_hy, b_y");
    option_size("layer=L", &s->layer, 0, VG_MAX_LAYERS, "one layer's own state, from 0; those below make its input");
    option_choice("direction=forward|backward", &s->direction, "one direction of a bidirectional network");
    if (groups & WITH_BLOCK)
        option_named("block", &s->block, VG_BLOCK_COUNT, block_name,
                     "which gradient: ∂h_T/∂s_k, ∂s_T/∂s_k, ∂h_T/∂h_k, ∂c_T/∂c_k or ∂y_T/∂x_k");
    if (groups & WITH_JACOBIANS)
        option_input_file(
            "jacobians=FILE", &s->jacobians,
            "instead of a network: each step's J_t in NPY, real or complex: [T, n, n], or [T, n] diagonals");
}

static void graph_options(vg_subject_options *s)
{
    options_group("A MODEL that records its graph");
    option_text("set=INPUT=VALUE,...", &s->set, "hold its other inputs constant, each at a number or a file's array");
    option_text("carry=INPUT=OUTPUT,...", &s->carry,
                "its state, and the next value of each (default: paired in order)");
    option_join_repeats("set");
    option_join_repeats("carry");
    option_text("feed=INPUT", &s->feed,
                "the input that takes the sequence (default: the first, or what the part reads)");
    option_text("read=OUTPUT", &s->read, "the output that is y (default: the first)");
    option_size("time-axis=A", &s->time_axis, 0, VG_MAX_RANK, "the axis of that input that is time, from 0");
}

static const char *gaps_name(int gaps)
{
    return vg_gaps_name((vg_gaps)gaps);
}

void subject_csv_options(vg_subject_options *s)
{
    option_text("columns=LIST", &s->columns, "CSV columns, by name or by number from 0; 2:5 is a range");
    option_choice("header=auto|yes|no", &s->header, "whether a CSV file's first row holds names");
    option_choice("totals=auto|yes|no", &s->totals, "whether its last row holds sums or means");
    option_choice("decimal=auto|point|comma", &s->decimal, "a CSV file's decimal mark");
    option_named("gaps", &s->gaps, VG_GAPS_COUNT, gaps_name, "what becomes of the input's empty cells, NA and NaN");
}

static void input_options(vg_subject_options *s)
{
    options_group("An input file");
    option_input_file("input=FILE", &s->input, "the model's input, CSV, NPY or WAV: [T], [T, d] or [B, T, d]");
    subject_csv_options(s);
    option_flag("time-first", &s->time_first, "the array is [T, B, d]");
    option_flag("batch-first", &s->batch_first, "it is [B, T, d], whatever the MODEL records");
    option_input_file("lengths=FILE|auto|none", &s->lengths,
                      "each sequence's steps before its padding; auto: before its last zeros; none: zeros are data");
    option_choice("normalize=none|minmax|zscore", &s->normalize, "scale each feature to [0, 1], or to deviation 1");
    option_numbers("offset=X,...", &s->offset, -INFINITY, INFINITY, "subtract this: one number, or one a feature");
    option_numbers("scale=X,...", &s->scale, -INFINITY, INFINITY, "then divide by this");
    option_size("frame=N", &s->frame, 1, VG_MAX_WIDTH,
                "cut a signal into frames of N samples, each of which is a step");
    option_size("hop=H", &s->hop, 1, VG_MAX_STEPS, "samples between the starts of frames (default: N)");
    option_text("embedding=TENSOR", &s->embedding, "the input is tokens, which pick rows of this tensor");
    option_flag("skip-front-end", &s->skip_front_end,
                "the input is the recurrent part's own: run nothing in front of it");
    option_input_file("expect=FILE", &s->expect, "your framework's outputs for this input; stop if vegrad's differ");
    option_size("window=N", &s->window, 0, VG_MAX_STEPS,
                "cut into sequences of N steps; 0 for none (default: the length that the MODEL records)");
    option_size("stride=S", &s->stride, 1, VG_MAX_STEPS, "steps between the starts of windows (default: a window)");

    options_group("With no input file: noise, or the task of a MODEL that 'vegrad train' saved");
    option_size("steps=T", &s->steps, 1, VG_MAX_STEPS, "steps in a generated sequence");
    option_number("input-scale=S", &s->input_scale, 0, INFINITY, "run on noise from N(0, S²), whatever the MODEL");
    option_size("samples=B", &s->samples, 1, MAX_LIST, "how many sequences");

    options_group("Any input");
    option_size("sequence=I", &s->sequence, 0, NO_INDEX, "only this sequence, from 0");
    option_input_file("state=FILE", &s->state,
                      "the initial state: each layer's h, then its c; one row, or one a sequence (default: zero)");
    option_size("closed-loop=T", &s->closed_loop, 1, VG_MAX_STEPS,
                "after the input, feed each output back as the next input for T steps, and analyse those");
}

void subject_options(vg_subject_options *settings, unsigned groups)
{
    settings->without_input = !(groups & WITH_INPUT);
    settings->may_fork = true;
    settings->with_readout = groups & WITH_READOUT;
    generated_options(settings, groups);
    network_options(settings, groups);
    if (groups & (WITH_INPUT | WITH_GRAPH))
        graph_options(settings);
    if (groups & WITH_INPUT)
        input_options(settings);
    options_group("Work");
    option_size("threads=N", &settings->threads, 1, VG_MAX_THREADS, "how many cores to use (default: all)");
}

static const char *method_name(int method)
{
    return vg_method_name((vg_method)method);
}

void method_option(vg_method *method)
{
    _Static_assert(sizeof *method == sizeof(int), "an option writes an int");
    option_named(
        "method", (int *)method, VG_METHOD_COUNT, method_name,
        "fast and direct are exact; estimate is quick, and usually within 0.15 decades; auto picks the cheaper");
}

static void check_jacobians(const vg_subject_options *s)
{
    if (s->model)
        usage_error("--jacobians stands in place of a network, so give it or %s, not both", s->model);
    const char *const refused[] = {GENERATED,  FROM_FILE, ANY_NETWORK,
                                   INPUT_FILE, NOISE,     "cell input sequence closed-loop"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        options_refuse(refused[i], "does not apply to --jacobians");
}

static void check_input(const vg_subject_options *s)
{
    if (!s->input) {
        options_refuse(INPUT_FILE, "needs --input FILE");
        return;
    }
    options_refuse(NOISE, "sets the noise, which --input replaces; --window cuts a file, and --scale scales it");
    if (s->normalize != VG_NORMALIZE_NONE)
        options_refuse("offset scale", "and --normalize both scale the input; give one");
    if (s->embedding)
        options_refuse("skip-front-end", "and --embedding contradict each other");
    if (s->time_first)
        options_refuse("batch-first", "and --time-first contradict each other");
    if (!s->frame)
        options_refuse("hop", "needs --frame N");
    if (s->window == 0)
        options_refuse("stride", "needs windows");
}

void subject_check_options(vg_subject_options *settings, const char *model)
{
    settings->model = model;
    settings->keeps_block = option_given("block");
    settings->given.steps = option_given("steps");
    settings->given.samples = option_given("samples");
    settings->given.normalize = option_given("normalize");
    settings->given.input_scale = option_given("input-scale");
    if (settings->jacobians)
        check_jacobians(settings);
    const bool may_name_cell =
        settings->cell < VG_CELL_COUNT && vg_cell_describe((vg_cell)settings->cell)->has_firing_rate;
    if (model && !may_name_cell)
        options_refuse("cell",
                       "does not apply to a MODEL, whose tensors show their cell; only a rate network's do not");
    if (model)
        options_refuse(GENERATED, "describes a generated network, and does not apply to a MODEL");
    else
        options_refuse(FROM_FILE, "needs a MODEL");
    if (!settings->without_input)
        check_input(settings);
}

void subject_parse(int argc, char **argv, const command_help *help, vg_subject_options *settings)
{
    const text_list operands = options_parse(argc, argv, help);
    subject_check_options(settings, operands.count ? operands.items[0] : NULL);
}

char *subject_text(const vg_subject *it)
{
    char *text = text_format("%s", it->description.text);
    for (size_t i = 0; i < it->assumptions.count; i++)
        text_append(&text, "assumed: %s\n", it->assumptions.items[i]);
    for (size_t i = 0; i < it->warnings.count; i++)
        text_append(&text, "warning: %s\n", it->warnings.items[i]);
    return text;
}

void subject_build(const vg_subject_options *settings, vg_subject *it)
{
    vg_error error;
    const vg_status status = vg_subject_build(settings, it, &error);
    if (status) {
        vg_subject_free(it);
        fail_with(status, &error);
    }
}

void subject_print(const vg_subject *it)
{
    char *text = subject_text(it), *rest;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        note("%s", line);
    free(text);
}

void subject_load(const vg_subject_options *settings, vg_subject *it)
{
    subject_build(settings, it);
    subject_print(it);
}
