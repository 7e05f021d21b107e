/* A Keras cell's three variables, and the cells of a file that has no configuration for them. */
#include "io/keras/keras.h"

/* The bias tells the variants apart. Two rows mean a GRU with the reset after the product. One row of twice the length
 * means a CuDNN layer, which also resets after it. */
layer_plan *plan_add_keras_layer(survey *search, part_plan *plan, const tensor stored[3], size_t level, bool backward)
{
    layer_plan layer = {.order = ORDER_KERAS};
    layer.weights[W_XH] = tensor_transposed(stored[0]);
    layer.weights[W_HH] = tensor_transposed(stored[1]);
    const tensor *bias = &stored[2];
    layer.cudnn = bias->rank == 1 && bias->shape[0] == 2 * stored[1].shape[1];
    if (layer.cudnn) {
        plan_split_bias(&layer, *bias);
    } else if (bias->rank == 2 && bias->shape[0] == 2) {
        layer.weights[B_XH] = tensor_row(*bias, 0);
        layer.weights[B_HH] = tensor_row(*bias, 1);
    } else {
        layer.weights[B_XH] = *bias;
    }
    layer.records = layer.cudnn ? RECORDS_ALL : is_present(bias) ? RECORDS_RESET : 0;
    layer_plan *added = plan_add_layer(search, plan, layer, level, backward);
    if (added && added->spec.cell == VG_GRU)
        added->spec.reset_before = is_present(bias) && !is_present(&layer.weights[B_HH]);
    return added;
}

static const char *const OLDER_NAMES[] = {"kernel", "recurrent_kernel", "bias"};

/* A variable in the same folder as `known`, which is the variable number `known_index` of its layer. */
static const tensor *sibling(survey *search, const tensor *known, size_t known_index, size_t index)
{
    const char *leaf = last_component(known->name, '/');
    int folder = (int)(leaf - known->name);
    if (!starts_with(leaf, OLDER_NAMES[known_index]))
        return container_find(search->file, arena_print(search->memory, "%.*s%zu", folder, known->name, index));
    const char *suffix = leaf + strlen(OLDER_NAMES[known_index]);
    return container_find(search->file,
                          arena_print(search->memory, "%.*s%s%s", folder, known->name, OLDER_NAMES[index], suffix));
}

/* An optimiser's copy has a further component, such as recurrent_kernel/m:0, or lies under the optimiser. */
static bool is_recurrent_kernel(survey *search, const tensor *view)
{
    if (survey_is_claimed(search, view) || starts_with(view->name, "optimizer") || view->rank < 2)
        return false;
    if (starts_with(last_component(view->name, '/'), OLDER_NAMES[1]))
        return true;
    const tensor *kernel =
        ends_with(view->name, "/vars/1") && strstr(view->name, "cell") ? sibling(search, view, 1, 0) : NULL;
    return kernel && kernel->rank == view->rank;
}

static bool is_direction(const char *component)
{
    return starts_with(component, "forward_") || starts_with(component, "backward_");
}

/* The length of the layer's own path: up to the direction, the cell or the variable, whichever comes first. */
static size_t layer_path_length(const char *name)
{
    const char *component = name;
    for (const char *slash; (slash = strchr(component, '/')); component = slash + 1)
        if (component > name &&
            (starts_with(component, "cell/") || starts_with(component, "vars/") ||
             (is_direction(component) && strncmp(name, component, (size_t)(slash - component)) != 0)))
            break;
    return (size_t)(component - name) - (component > name);
}

/* The name that the file records, or else the path without what Keras repeats or adds. */
static const char *layer_name(survey *search, const char *path)
{
    const char *name = container_attribute(search->file, arena_print(search->memory, "%s/vars", path), "name");
    if (name)
        return name;
    name = "";
    for (size_t length; *path; path += length + (path[length] == '/')) {
        const char *component = arena_print(search->memory, "%.*s", (int)(length = strcspn(path, "/")), path);
        bool added = is_word_in(component, "layers model_weights _layer_checkpoint_dependencies");
        if (!added && !(*name && (strstr(component, "_cell") || strstr(name, component))))
            name = arena_print(search->memory, "%s%s%s", name, *name ? "/" : "", component);
    }
    return name;
}

static void add_cell(survey *search, part_plan *plan, const tensor *recurrent, bool backward)
{
    tensor stored[3];
    for (size_t i = 0; i < COUNT_OF(stored); i++)
        stored[i] = survey_claim(search, i == 1 ? recurrent : sibling(search, recurrent, 1, i));
    if (!is_present(&stored[0]))
        REFUSE(search, plan, VG_BAD_DATA, "no kernel goes with '%s'", recurrent->name);
    plan_add_keras_layer(search, plan, stored, 0, backward);
    keras_refuse_extra_variables(search, plan, recurrent);
}

/* A random generator's state is unsigned. Cells may share a folder, and number their variables' names. */
void keras_refuse_extra_variables(survey *search, part_plan *plan, const tensor *recurrent)
{
    size_t folder = (size_t)(last_component(recurrent->name, '/') - recurrent->name);
    folder -= ends_with(recurrent->name, "/vars/1") ? strlen("vars/") : 0;
    for (size_t i = 0; folder && i < search->file->tensors.count; i++) {
        const tensor *view = &search->file->tensors.items[i];
        if (view->rank && view->type.kind != ELEMENT_UNSIGNED && strncmp(view->name, recurrent->name, folder) == 0 &&
            !survey_is_claimed(search, view) && !strstr(view->name + folder, "kernel") &&
            !starts_with(view->name + folder, "bias"))
            REFUSE(search, plan, VG_UNSUPPORTED, "tensor '%s' has no place in Keras's SimpleRNN, LSTM or GRU",
                   view->name);
    }
}

/* The other half of a Bidirectional layer, or NULL. */
static const tensor *other_direction(survey *search, const tensor *view, size_t path_length)
{
    const char *rest = view->name + path_length;
    const char *wanted = starts_with(rest, "/forward_")    ? "/backward_"
                         : starts_with(rest, "/backward_") ? "/forward_"
                                                           : NULL;
    for (size_t i = 0; wanted && i < search->file->tensors.count; i++) {
        const tensor *other = &search->file->tensors.items[i];
        if (strncmp(other->name, view->name, path_length) == 0 && starts_with(other->name + path_length, wanted) &&
            is_recurrent_kernel(search, other))
            return other;
    }
    return NULL;
}

static void add_layer(survey *search, const tensor *view)
{
    size_t length = layer_path_length(view->name);
    part_plan *plan =
        survey_add_part(search, layer_name(search, arena_print(search->memory, "%.*s", (int)length, view->name)));
    if (!plan)
        return;
    const tensor *other = other_direction(search, view, length);
    bool swapped = other && starts_with(view->name + length, "/backward_");
    add_cell(search, plan, swapped ? other : view, false);
    if (other)
        add_cell(search, plan, swapped ? view : other, true);
    plan->guess_neighbours = true;
    const char *version = container_attribute(search->file, "", "keras_version");
    if (plan->layers.count && plan->layers.items[0].spec.cell != VG_RNN && !plan->layers.items[0].cudnn && version &&
        !ends_with(version, "-tf") && keras_version(search->file) >= 200 && keras_version(search->file) < 203)
        plan->old_keras_gates = true;
}

/* The only Dense layer, in a file with one part. */
static void guess_readout(survey *search, part_plan *plan)
{
    const tensor *kernel = NULL;
    for (size_t i = 0; i < search->file->tensors.count; i++) {
        const tensor *view = &search->file->tensors.items[i];
        if (survey_is_claimed(search, view) || starts_with(view->name, "optimizer") || strstr(view->name, "emb"))
            continue;
        if (strstr(view->name, "normalization_") || strstr(view->name, "_normalization") || (view->rank == 2 && kernel))
            return;
        kernel = view->rank == 2 ? view : kernel;
    }
    if (!kernel ||
        !(starts_with(last_component(kernel->name, '/'), OLDER_NAMES[0]) || ends_with(kernel->name, "/vars/0")))
        return;
    const tensor *bias = sibling(search, kernel, 0, ends_with(kernel->name, "/vars/0") ? 1 : 2);
    plan_guess_readout(search, plan, (linear_map){tensor_transposed(*kernel), bias ? *bias : (tensor){0}});
}

void find_bare_keras_cells(survey *search)
{
    size_t described = search->parts.count;
    for (size_t i = 0; i < search->file->tensors.count && !search->passed_limit; i++)
        if (is_recurrent_kernel(search, &search->file->tensors.items[i]))
            add_layer(search, &search->file->tensors.items[i]);
    if (described == 0 && search->parts.count == 1)
        guess_readout(search, search->parts.items[0]);
}
