/* Given Jacobians, whose shape tells their structure. */
#include <stdio.h>

#include "io/subject/steps.h"
#include "io/text.h"

/* [T, n] diagonals, [T, n, n] matrices or [T, m, b, b] blocks. False for any other shape. */
static bool read_shape(const vg_array *array, vg_jacobians *given)
{
    const size_t *shape = array->shape, rank = array->rank - array->is_complex;
    *given = (vg_jacobians){.steps = shape[0],
                            .size = rank == 4 ? shape[1] * shape[2] : shape[1],
                            .block_size = rank > 2 && rank <= 4 ? shape[rank - 1] : 1,
                            .is_complex = array->is_complex,
                            .values = array->values};
    return rank == 2 || ((rank == 3 || rank == 4) && shape[rank - 1] == shape[rank - 2]);
}

static void describe(const vg_jacobians *given, const char *name, vg_subject *it)
{
    const char *structure = given->block_size == given->size ? ""
                            : given->block_size == 1         ? " diagonal"
                                                             : " block diagonal";
    snprintf(it->title, sizeof it->title, "%s", last_component(name, '/'));
    vg_notes_add(&it->description, "network: %zu given%s%s Jacobian%s of a state of %zu, from %s", given->steps,
                 given->is_complex ? " complex" : "", structure, plural(given->steps), given->size, name);
}

vg_status subject_read_jacobians(const vg_subject_options *s, vg_subject *it, vg_system **system, vg_error *error)
{
    const char *name = name_or(s->jacobians, "the given array");
    vg_status status =
        array_from(name, s->jacobians_array, &(vg_array_options){.accepts_complex = true}, &it->jacobians, error);
    if (status)
        return status;
    vg_jacobians given;
    char text[VG_SHAPE_TEXT];
    if (!read_shape(&it->jacobians, &given))
        return VG_FAIL(
            error, VG_BAD_DATA,
            "%s has shape %s, but --jacobians takes [T, n, n] matrices, [T, n] diagonals or [T, m, b, b] blocks", name,
            vg_format_shape(it->jacobians.rank - it->jacobians.is_complex, it->jacobians.shape, text));
    if (it->jacobians.rank - it->jacobians.is_complex == 2 && given.steps == given.size && given.size > 1)
        return VG_FAIL(error, VG_BAD_DATA,
                       "%s is square, so it could be one Jacobian or the diagonals of %zu; save matrices as [T, %zu, "
                       "%zu], or these diagonals as [%zu, %zu, 1, 1]",
                       name, given.size, given.size, given.size, given.size, given.size);
    describe(&given, name, it);
    status = vg_batch_noise(1, given.steps, 0, 0, 0, &it->batch, error);
    return status ? status : vg_system_from_jacobians(&given, system, error);
}
