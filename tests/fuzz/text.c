/* A text to train on. */
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    vg_error error = {""};
    vg_task task;
    if (succeeded(vg_task_text(put_file("input", data, size), size % 2 ? NULL : "ab \n", 2, &task, &error), &error))
        vg_task_free(&task);
    return 0;
}
