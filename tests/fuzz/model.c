/* A model in one file, of whatever format the seeds have. It is read from memory first, where ASan sees its end. */
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    vg_error error = {""};
    vg_model *model;
    if (succeeded(vg_model_open_bytes(data, size, "input", &(vg_model_options){.may_fork = true}, &model, &error),
                  &error))
        use_model(model, put_file("model", data, size), size);
    return 0;
}
