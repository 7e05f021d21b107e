/* Tensors that the user names: "w_hh=NAME,w_xh=NAME,layout=keras". */
#include "io/layouts/plan.h"

enum { W_HY = ROLE_COUNT, B_Y, NAMED_ROLE_COUNT };

typedef struct {
    tensor views[NAMED_ROLE_COUNT];
    bool transposed, keras;
} naming;

static vg_status parse_item(survey *search, const char *item, naming *named, vg_error *error)
{
    static const struct {
        const char *key;
        int role;
    } KEYS[] = {{"w_hh=", W_HH}, {"w_xh=", W_XH}, {"w_ih=", W_XH}, {"b_xh=", B_XH}, {"b_ih=", B_XH},
                {"b_hh=", B_HH}, {"w_hr=", W_HR}, {"w_hy=", W_HY}, {"b_y=", B_Y},   {"tau=", TIME_CONSTANTS}};
    if (is_word_in(item, "layout=pytorch layout=transposed layout=keras")) {
        named->transposed = !ends_with(item, "pytorch");
        named->keras = ends_with(item, "keras");
        return VG_OK;
    }
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
        if (!starts_with(item, KEYS[i].key))
            continue;
        const tensor *found;
        vg_status status = container_find_by_end(search->file, item + strlen(KEYS[i].key), &found, error);
        if (!status)
            named->views[KEYS[i].role] = survey_claim(search, found);
        return status;
    }
    return VG_FAIL(
        error, VG_BAD_CALL,
        "--tensors: '%s' is not ROLE=NAME, with one of the roles w_hh, w_xh, b_xh, b_hh, w_hr, tau, w_hy and b_y, "
        "nor layout=pytorch, transposed or keras",
        item);
}

static vg_status parse_naming(survey *search, const char *roles, naming *named, vg_error *error)
{
    *named = (naming){0};
    vg_status status;
    do {
        size_t length = strcspn(roles, ",");
        status = parse_item(search, arena_print(search->memory, "%.*s", (int)length, roles), named, error);
        roles += length;
    } while (!status && *roles++);
    return status;
}

static tensor oriented(const naming *named, int role)
{
    return named->transposed ? tensor_transposed(named->views[role]) : named->views[role];
}

/* Rate networks are written by hand, and often multiply by their input weights from the other side. */
static tensor with_rows(tensor view, size_t count)
{
    return view.rank == 2 && view.shape[0] != count && view.shape[1] == count ? tensor_transposed(view) : view;
}

static vg_status name_rate_network(survey *search, const naming *named, layer_plan *layer, vg_error *error)
{
    if (named->keras && search->options->is_rate)
        return VG_FAIL(error, VG_BAD_CALL, "--tensors: Keras has no rate network; give layout=transposed");
    if (!search->options->is_rate)
        return is_present(&layer->weights[TIME_CONSTANTS])
                   ? VG_FAIL(error, VG_BAD_CALL, "--tensors: tau needs --cell rate")
                   : VG_OK;
    layer->spec.cell = VG_RATE;
    layer->names_cell = true;
    layer->weights[W_XH] = with_rows(layer->weights[W_XH], layer->weights[W_HH].shape[0]);
    return VG_OK;
}

vg_status find_named_layer(survey *search, const char *roles, vg_error *error)
{
    naming named;
    vg_status status = parse_naming(search, roles, &named, error);
    if (status)
        return status;
    const tensor *views = named.views;
    layer_plan layer = {0};
    bool any = false;
    for (weight_role role = 0; role < ROLE_COUNT; role++) {
        layer.weights[role] = oriented(&named, (int)role);
        any |= is_present(&views[role]);
    }
    if (any ? !is_present(&views[W_HH]) : !is_present(&views[W_HY]))
        return VG_FAIL(error, VG_BAD_CALL, "--tensors needs w_hh=NAME, or w_hy=NAME for the linear head alone");
    if (named.keras && (is_present(&views[B_HH]) || is_present(&views[W_HR])))
        return VG_FAIL(error, VG_BAD_CALL, "--tensors: a Keras layer has no b_hh or w_hr; name its bias as b_xh");
    if ((status = name_rate_network(search, &named, &layer, error)))
        return status;
    part_plan *plan = any ? survey_add_part(search, views[W_HH].name) : NULL;
    if (plan && named.keras)
        plan_add_keras_layer(search, plan, (tensor[]){views[W_XH], views[W_HH], views[B_XH]}, 0, false);
    else if (plan)
        plan_add_layer(search, plan, layer, 0, false);
    if (plan)
        plan->hand_written = true;
    if (plan && !is_present(&views[W_XH]))
        plan_assume(search, plan, "W_xh is the identity (--tensors names no w_xh)");
    return VG_OK;
}

vg_status find_named_readout(survey *search, const char *roles, vg_error *error)
{
    naming named;
    vg_status status = parse_naming(search, roles, &named, error);
    if (status || !is_present(&named.views[W_HY]))
        return status;
    bool fits = false;
    for (size_t i = 0; i < search->parts.count; i++) {
        part_plan *plan = search->parts.items[i];
        tensor weight = oriented(&named, W_HY);
        if (search->options->is_rate)
            weight = tensor_transposed(with_rows(tensor_transposed(weight), plan_top_width(plan)));
        plan_drop_readout(plan);
        fits |= plan_add_readout(search, plan, (linear_map){weight, named.views[B_Y]}) || plan->part.refusal;
    }
    if (!fits)
        return VG_FAIL(error, VG_BAD_DATA, "'%s', of shape %s, or its bias fits no recurrent part as a linear head",
                       named.views[W_HY].name, tensor_shape_text(&named.views[W_HY]).text);
    return VG_OK;
}
