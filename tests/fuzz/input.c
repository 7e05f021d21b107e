/* An input file, as CSV, NPY or sound, and all that is done to it before a network reads it. The same bytes also stand
 * for Jacobians. Their length picks the options. */
#include "fuzz/fuzz.h"

static vg_subject_options random_options(size_t seed)
{
    static const char *const COLUMNS[] = {"0", "a,1", "1:2"};
    vg_random random = {.seed = seed};
    vg_subject_options options = vg_subject_defaults();
    options.hidden = 2;
    options.threads = 1;
    options.gaps = (int)vg_random_below(&random, VG_GAPS_COUNT);
    options.normalize = (int)vg_random_below(&random, VG_NORMALIZE_COUNT);
    const size_t few = 1 + vg_random_below(&random, 3);
    switch (vg_random_below(&random, 12)) {
    case 0:
        options.columns = COLUMNS[few - 1];
        break;
    case 1:
        options.header = (int)few - 1;
        break;
    case 2:
        options.decimal = (int)few - 1;
        break;
    case 3:
        options.window = few;
        break;
    case 4:
        options.frame = few;
        break;
    case 5:
        options.input_width = few;
        break;
    case 6:
        options.lengths = "auto";
        break;
    case 7:
        options.time_first = true;
        break;
    default:
        break;
    }
    return options;
}

/* From memory, where ASan sees the text's end. */
static void parse_csv(const uint8_t *data, size_t size, const vg_subject_options *subject)
{
    vg_notes notes = {""};
    vg_array_options options = vg_subject_array_options(subject, &notes);
    options.square = size % 5 == 0;
    options.series = size % 5 > 1;
    options.keep_gaps = false;
    vg_array array = {0};
    vg_error error = {""};
    if (succeeded(vg_array_parse_csv("input", (const char *)data, size, &options, &array, &error), &error))
        require_finite(vg_array_count(&array), array.values);
    vg_array_free(&array);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    vg_subject_options options = random_options(size);
    parse_csv(data, size, &options);
    options.input = put_file("input", data, size);
    analyse(&options);

    options = vg_subject_defaults();
    options.jacobians = "input";
    analyse(&options);
    return 0;
}
