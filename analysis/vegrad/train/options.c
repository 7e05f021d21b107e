/* The options of `vegrad train`, and their defaults. */
#include "train.h"

static const command_help HELP = {
    .operands = "[MODEL]",
    .max_operands = 1,
    .summary = "Trains a generated network, or MODEL, by backpropagation through time, and saves it as safetensors\n"
               "that PyTorch loads. Prints a CSV log: the loss, the gradient's norm before and after clipping,\n"
               "the spectral radius, and the memory horizon (the last lag at which ‖∂h_T/∂s_k‖ ≥ 0.001).",
    .examples =
        "vegrad train --task adding --cell lstm --hidden 32 --steps 80 -o adding.safetensors --plot adding.png\n"
        "vegrad train --task latching --steps 100 --radius 0.5 --plot vanishing.png\n"
        "vegrad train --task series --input prices.csv --columns close --cell gru -o prices.safetensors\n"
        "vegrad train --task text --input book.txt --cell lstm --hidden 128 -o book.safetensors\n"
        "vegrad train --resume -o book.safetensors",
};

enum { LOG_ROWS = 100, FEWEST_IN_A_ROW = 10 }; /* a row's curve and eigenvalues cost a few updates */

const char *task_name(int task)
{
    return task == TASK_SERIES ? "series" : task == TASK_TEXT ? "text" : vg_synthetic_name((vg_synthetic)task);
}

static const char *optimizer_name(int optimizer)
{
    return vg_optimizer_name((vg_optimizer_kind)optimizer);
}

static void task_options(train_settings *s)
{
    options_group("The task");
    option_named("task", &s->task, TASK_COUNT, task_name,
                 "series and text predict the next row or character of --input");
    option_size("steps=T", &s->steps, 1, VG_MAX_STEPS, "steps in a sequence (default: 20; 21 for copy, 50 for a file)");
    option_size("shortest=T", &s->shortest, 1, VG_MAX_STEPS, "give each batch a length from this to --steps");
    option_input_file("input=FILE", &s->network.input, "a series in CSV or NPY, or UTF-8 text");
    subject_csv_options(&s->network);
    option_choice("normalize=none|minmax|zscore", &s->network.normalize, "for a MODEL that expects its series so");
    option_size("tests=N", &s->tests, 1, VG_MAX_BATCH, "held-out sequences in the final test");
}

static void learning_options(train_settings *s)
{
    options_group("Learning");
    option_size("updates=N", &s->updates, 1, NO_INDEX, "how many, in all");
    option_size("batch=B", &s->batch, 1, VG_MAX_BATCH, "sequences in an update");
    option_named("optimizer", &s->optimizer, VG_OPTIMIZER_COUNT, optimizer_name, "as in PyTorch");
    option_number("learning-rate=R", &s->learning_rate, 0, INFINITY,
                  "(default: 0.001; 0.01 for sgd; adam with gates 0.003, on copy 0.01)");
    option_number("momentum=M", &s->momentum, 0, 1, "(default: 0; Adam's β₁ is 0.9)");
    option_number("clip=C", &s->clip, 0, INFINITY, "scale the gradient down to this norm; 0 for none");
    option_number("clip-value=C", &s->clip_value, 0, INFINITY,
                  "before that, bring each entry into [-C, C]; 0 for none");
    option_size("truncate=K", &s->truncate, 0, VG_MAX_STEPS, "cut the gradient every K steps; 0 for never");
    option_number("omega=A", &s->omega, 0, INFINITY, "the weight of Pascanu's regulariser Ω, for a plain RNN");
    option_choice("omega-form=mean|sum", &s->omega_form, "as in the authors' code, or as in their paper");
}

static void output_options(train_settings *s)
{
    options_group("Output");
    option_output_file("o,output=FILE", &s->output, "the trained model, as safetensors");
    option_output_file("log=FILE", &s->log, "write the log here instead of to standard output");
    option_size("log-every=N", &s->log_every, 1, NO_INDEX,
                "updates in a row (default: a hundredth of all, at least 10)");
    option_figure_file("plot=FILE", &s->plot,
                       "draw the log and the changing curve: .png, .svg, .pdf, or - for the terminal");
    option_output_file("curves=FILE", &s->curves, "that curve at up to 33 stages of training, as CSV");
    option_output_file("shares=FILE", &s->shares, "each step's share of ∂L/∂W_hh after training, as CSV");

    options_group("Checkpoints");
    option_flag("resume", &s->resume, "carry on from the checkpoint, with its options");
    option_output_file("checkpoint=FILE", &s->checkpoint, "keep it here (default: beside -o, until the run ends)");
    option_number("checkpoint-every=SECONDS", &s->checkpoint_every, 0, INFINITY, "and on Ctrl-C");
}

void train_parse(int argc, char **argv, train_settings *s)
{
    const vg_train_options defaults = vg_train_defaults();
    *s = (train_settings){.network = vg_subject_defaults(),
                          .optimizer = (int)defaults.optimizer.kind,
                          .updates = 2000,
                          .batch = defaults.batch,
                          .tests = 1000,
                          .learning_rate = NAN,
                          .momentum = NAN,
                          .clip = defaults.clip_norm,
                          .checkpoint_every = 10};
    task_options(s);
    learning_options(s);
    subject_options(&s->network, WITH_READOUT);
    option_remove("layer");
    option_remove("direction");
    option_set_help("cell", "the kind of cell; mamba and the blocks after it cannot be trained");
    option_set_help("seed", "for the weights and the examples");
    option_set_help("chrono",
                    "draw that bias for time scales up to T steps (default: --steps, unless there is a file)");
    output_options(s);
    subject_parse(argc, argv, &HELP, &s->network);
    s->generated = !s->network.model;
    const char *const files[] = {s->output, s->curves, s->shares};
    size_t on_standard_output = output_is_standard(s->log);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        on_standard_output += files[i] && output_is_standard(files[i]);
    if (on_standard_output > 1)
        usage_error("only one file can go to standard output, and the log does unless --log names another");
}

static void check_task(const train_settings *s)
{
    if (s->task >= TASK_SERIES && !s->network.input)
        usage_error("--task %s needs --input FILE", task_name(s->task));
    if (s->task < TASK_SERIES)
        options_refuse("input", "needs --task series or --task text");
    if (s->task != TASK_SERIES)
        options_refuse("columns normalize gaps", "needs --task series");
    if (s->shortest > s->steps)
        usage_error("--shortest %zu is above --steps %zu", s->shortest, s->steps);
    if (s->omega == 0)
        options_refuse("omega-form", "needs --omega");
}

size_t default_log_every(const train_settings *s)
{
    return s->updates / LOG_ROWS > FEWEST_IN_A_ROW ? s->updates / LOG_ROWS : FEWEST_IN_A_ROW;
}

void train_settle(train_settings *s)
{
    if (!s->steps)
        s->steps = s->task >= TASK_SERIES ? 50 : s->task == VG_TASK_COPY ? 21 : 20;
    if (!s->log_every)
        s->log_every = default_log_every(s);
    check_task(s);

    /* A gate that starts half open forgets too fast to learn a long delay. */
    vg_subject_options *network = &s->network;
    if (s->generated && s->task < TASK_SERIES && vg_cell_find_gate((vg_cell)network->cell, VG_ROLE_KEEP, NULL) &&
        isnan(network->forget_bias) && isnan(network->chrono))
        network->chrono = fmax(3, (double)s->steps);
}

vg_train_options train_options_of(train_settings *s, const vg_network *network)
{
    vg_optimizer optimizer = vg_optimizer_defaults((vg_optimizer_kind)s->optimizer);
    if (optimizer.kind == VG_ADAM && vg_cell_find_gate(network->layers[0].spec.cell, VG_ROLE_KEEP, NULL))
        optimizer.learning_rate = s->task == VG_TASK_COPY ? 0.01 : vg_train_defaults().optimizer.learning_rate;
    if (isnan(s->learning_rate))
        s->learning_rate = optimizer.learning_rate;
    if (isnan(s->momentum))
        s->momentum = optimizer.momentum;
    optimizer.learning_rate = s->learning_rate;
    optimizer.momentum = s->momentum;
    return (vg_train_options){.optimizer = optimizer,
                              .bptt = {s->truncate, s->omega, (vg_omega_form)s->omega_form, s->network.threads},
                              .batch = s->batch,
                              .clip_value = s->clip_value,
                              .clip_norm = s->clip,
                              .seed = s->network.seed};
}
