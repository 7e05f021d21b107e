/* vegrad repair: new weights from which a model can learn at the lag needed. */
#include "commands.h"
#include "diagnose/finding.h"

static const command_help HELP = {
    .operands = "[MODEL]",
    .max_operands = 1,
    .summary = "Changes a model so that training can link an output to an input LAG steps before it, and writes the\n"
               "new weights under the model's own names. In a trained model, it makes the change that moves the\n"
               "outputs least. It then prints the lines that load the weights in PyTorch or Keras.",
    .examples = "vegrad repair model.pt --need 200 --input batch.npy -o repaired.safetensors\n"
                "vegrad repair model.keras --need 500 --input batch.npy -o repaired.safetensors\n"
                "vegrad repair --hidden 16 --need 100 -o start.safetensors",
};

/* The options' own check does not know the files of a folder, or the other shards. */
static void refuse_overwriting(const vg_model *model, const char *path)
{
    for (size_t i = 0; model && vg_model_path(model, i); i++)
        if (output_overwrites(path, vg_model_path(model, i)))
            usage_error("%s is part of the model, and would be overwritten; choose another output", path);
}

int command_repair(int argc, char **argv)
{
    vg_subject_options of_subject = vg_subject_defaults();
    vg_repair_options options = {0};
    const char *path = NULL;
    int weights = VG_WEIGHTS_UNKNOWN;
    options_group("Repair");
    option_size("need=LAG", &options.need, 1, VG_MAX_REPAIR_LAG, "how many steps back the model must learn to look");
    option_choice("weights=auto|untrained|trained", &weights, "whether the model has anything to lose");
    option_output_file("o,output=FILE", &path, "write the new weights to this safetensors file");
    subject_options(&of_subject, WITH_INPUT | WITH_READOUT);
    option_remove("radius");
    subject_parse(argc, argv, &HELP, &of_subject);
    if (!options.need)
        usage_error("give the lag that the model must learn, with --need LAG");
    if (output_is_standard(path))
        usage_error("name a file for the new weights, with -o FILE.safetensors");
    finding_fit_noise(&(vg_finding_options){.need = options.need}, &of_subject);
    options.weights = (vg_weights)weights;
    options.threads = of_subject.threads;
    of_subject.needs_answer = of_subject.keeps_part = true;

    vg_subject it;
    vg_repair repair;
    vg_error error;
    subject_load(&of_subject, &it);
    refuse_overwriting(it.model, path);
    check(vg_subject_repair(&it, &options, &repair, &error), &error);
    char *text = required(vg_repair_text(&repair, path));
    FILE *file = output_open(path);
    check(vg_repair_write(&repair, file, &error), &error);
    output_close(file);

    file = output_open(NULL);
    fputs(text, file);
    output_close(file);
    free(text);
    vg_repair_free(&repair);
    vg_subject_free(&it);
    return EXIT_SUCCESS;
}
