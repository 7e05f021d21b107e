/* The config.json of a stack. Each setting is used, is checked against the weights, is known to change nothing that is
 * computed here, or is refused. */
#include <math.h>
#include <stdlib.h>

#include "io/layouts/blocks.h"

/* They concern training, the first weights, the vocabulary, generation, kernels or precision, or they give a size that
 * a tensor shows. transformers does not read norm_before_gate. */
static const char HARMLESS[] =
    " architectures model_type transformers_version dtype torch_dtype _name_or_path use_cache tie_word_embeddings"
    " vocab_size pad_vocab_size_multiple id2label label2id problem_type return_dict output_hidden_states"
    " output_attentions initializer_range rescale_prenorm_residual residual_in_fp32 fused_add_norm norm_before_gate"
    " time_step_min time_step_max time_step_floor time_step_scale time_step_init_scheme time_step_rank use_mambapy"
    " use_associative_scan chunk_size context_length max_position_embeddings layer_types hidden_size d_model"
    " embedding_dim expand intermediate_size d_inner attention_hidden_size state_size conv_kernel head_dim num_heads"
    " qk_dim_factor v_dim_factor ffn_proj_factor ffn_round_up_to_multiple_of chunkwise_kernel sequence_kernel"
    " step_kernel mode return_last_states autocast_kernel_dtype inference_state_dtype norm_reduction_force_float32"
    " max_inference_chunksize output_logit_soft_cap add_forward_backend_padding force_bos_token_insert"
    " igate_bias_init_range mlstm_round_up_to_multiple_of cell_norm_eps tokenizer_class ";

/* Settings with one value that is implemented, as JSON. */
static const char *const FIXED[][2] = {{"hidden_act", "\"silu\""},    {"hidden_act", "\"swish\""},
                                       {"weight_mode", "\"single\""}, {"rms_norm", "true"},
                                       {"add_out_norm", "true"},      {"add_post_blocks_norm", "true"}};

static const char DEPTHS[] = "num_hidden_layers num_blocks n_layer";

const stack_kind *configured_kind(const container *file)
{
    const char *type = json_string_value(json_object_get(file->config, "model_type"));
    const stack_kind *const kinds[] = {&MAMBA, &MAMBA2, &RWKV, &XLSTM, NULL}, *const *kind = kinds;
    while (*kind && !same_text(type, (*kind)->name))
        kind++;
    return *kind;
}

static bool is_harmless(const char *key)
{
    return is_word_in(key, HARMLESS) || ends_with(key, "_token_id") || *key == '_';
}

static bool is_empty(const json_t *value)
{
    return json_is_null(value) || json_is_false(value) || (json_is_object(value) && !json_object_size(value)) ||
           (json_is_array(value) && !json_array_size(value));
}

static bool take_number(const json_t *value, double *setting)
{
    *setting = json_number_value(value);
    return json_is_number(value) && *setting >= 0;
}

static bool take_count(const json_t *value, double *setting, size_t least)
{
    return take_number(value, setting) && json_size(value) >= least && json_size(value) < SIZE_MAX;
}

/* transformers has written infinity as Infinity, which is read as an empty array, and as {"__float__": "Infinity"}. */
static bool take_limits(const json_t *value, stack_settings *set)
{
    const json_t *high = json_array_get(value, 1);
    const bool is_open = is_empty(high) || same_text(json_string_value(json_object_get(high, "__float__")), "Infinity");
    return json_array_size(value) == 2 && take_number(json_array_get(value, 0), &set->step_low) &&
           (is_open || take_number(high, &set->step_high)) && set->step_low <= set->step_high;
}

static bool says_whether_present(const json_t *value, const container *file, const stack *s, const char *end)
{
    bool is_present = false;
    for (size_t i = 0; i < file->tensors.count; i++)
        is_present |=
            starts_with(file->tensors.items[i].name, s->origin) && ends_with(file->tensors.items[i].name, end);
    return json_is_true(value) == is_present;
}

/* `text` is the value as JSON. */
static bool take_setting(const container *file, stack *s, const char *key, const json_t *value, const char *text)
{
    stack_settings *set = &s->settings;
    if (same_text(key, s->kind == &XLSTM ? "norm_eps" : "layer_norm_epsilon"))
        return take_number(value, &set->epsilon);
    if (s->kind == &MAMBA2 && same_text(key, "n_groups"))
        return take_count(value, &set->groups, 1);
    if (s->kind == &MAMBA2 && same_text(key, "time_step_limit"))
        return take_limits(value, set);
    if (s->kind == &RWKV && same_text(key, "rescale_every"))
        return take_count(value, &set->halve_every, 0);
    if (s->kind == &XLSTM && same_text(key, "eps"))
        return take_number(value, &set->floor);
    if (s->kind == &XLSTM && same_text(key, "gate_soft_cap"))
        return take_number(value, &set->gate_cap) || json_is_null(value);
    if (is_word_in(key, "use_bias use_conv_bias"))
        return says_whether_present(value, file, s, same_text(key, "use_bias") ? "out_proj.bias" : "conv1d.bias");
    if (is_word_in(key, DEPTHS))
        return s->is_bare || json_size(value) == s->layers ||
               (!same_text(key, "num_hidden_layers") &&
                json_size(json_object_get(file->config, "num_hidden_layers")) == s->layers);
    bool is_fixed = false;
    for (size_t i = 0; i < COUNT_OF(FIXED); i++) {
        if (same_text(key, FIXED[i][0]) && same_text(text, FIXED[i][1]))
            return true;
        is_fixed |= same_text(key, FIXED[i][0]);
    }
    return !is_fixed && (is_harmless(key) || is_empty(value));
}

static vg_status refuse(const stack *s, const char *key, const char *text, vg_error *error)
{
    const bool is_belied = is_word_in(key, DEPTHS) || is_word_in(key, "use_bias use_conv_bias");
    if (is_belied)
        return VG_FAIL(error, VG_BAD_DATA, "config.json sets %s to %.200s, which does not fit the weights", key, text);
    return VG_FAIL(error, VG_UNSUPPORTED, "config.json sets %.200s to %.200s, which vegrad's %s does not implement",
                   key, text, s->kind->title);
}

static vg_status apply_setting(const container *file, stack *s, const char *key, const json_t *value, vg_error *error)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    const bool is_taken = s->kind == configured_kind(file) && take_setting(file, s, key, value, text);
    const vg_status status = is_taken ? VG_OK : refuse(s, key, text ? text : "a value", error);
    free(text);
    return status;
}

/* Other models, such as Falcon Mamba, give the same tensors other equations. */
vg_status apply_config(const container *file, stack *s, vg_error *error)
{
    const char *key = "model_type";
    json_t *value = json_object_get(file->config, key);
    if (s->kind != configured_kind(file)) {
        key = value ? key : "ssm_cfg"; /* as mamba_ssm saves its models */
        value = json_object_get(file->config, key);
        const size_t known = json_object_get(value, "layer") != NULL;
        return json_is_string(value) || json_object_size(value) > known ? apply_setting(file, s, key, value, error)
                                                                        : VG_OK;
    }
    vg_status status = VG_OK;
    json_object_foreach(file->config, key, value) status = status ? status : apply_setting(file, s, key, value, error);
    return status;
}
