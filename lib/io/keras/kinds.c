/* The layers and functions that are supported. */
#include "io/keras/lower.h"

// clang-format off
static const keras_kind KINDS[] = {
    {"Dense", keras_dense, KEEPS_MASK},
    {"EinsumDense", keras_einsum_dense, DROPS_MASK},
    {"Embedding", keras_embedding, DROPS_MASK},
    {"Attention AdditiveAttention", keras_attention, KEEPS_MASK},
    {"MultiHeadAttention GroupQueryAttention GroupedQueryAttention", keras_multi_head_attention, KEEPS_MASK},
    {"Dot", keras_dot, DROPS_MASK},
    {"Matmul tf.matmul", keras_matmul, DROPS_MASK},

    {"Conv1D Conv2D Conv3D", keras_convolution, DROPS_MASK},
    {"Conv1DTranspose Conv2DTranspose Conv3DTranspose", keras_transposed_convolution, DROPS_MASK},
    {"DepthwiseConv1D DepthwiseConv2D SeparableConv1D SeparableConv2D", keras_separable_convolution, DROPS_MASK},
    {"MaxPooling1D MaxPooling2D MaxPooling3D AveragePooling1D AveragePooling2D AveragePooling3D", keras_pooling, DROPS_MASK},
    {"GlobalMaxPooling1D GlobalMaxPooling2D GlobalMaxPooling3D"
     " GlobalAveragePooling1D GlobalAveragePooling2D GlobalAveragePooling3D", keras_global_pooling, DROPS_MASK},
    {"ZeroPadding1D ZeroPadding2D ZeroPadding3D", keras_zero_padding, DROPS_MASK},
    {"Cropping1D Cropping2D Cropping3D", keras_cropping, DROPS_MASK},
    {"UpSampling1D UpSampling2D UpSampling3D", keras_upsampling, DROPS_MASK},

    {"BatchNormalization BatchNormalizationV1", keras_batch_norm, KEEPS_MASK},
    {"LayerNormalization", keras_layer_norm, KEEPS_MASK},
    {"GroupNormalization", keras_group_norm, KEEPS_MASK},
    {"RMSNormalization", keras_rms_norm, DROPS_MASK},
    {"UnitNormalization", keras_unit_norm, KEEPS_MASK},
    {"Normalization", keras_normalization, KEEPS_MASK_IN_3},
    {"Rescaling", keras_rescaling, KEEPS_MASK_IN_3},

    {"Activation", keras_activation, KEEPS_MASK},
    {"ReLU ThresholdedReLU", keras_relu, KEEPS_MASK},
    {"LeakyReLU", keras_leaky_relu, KEEPS_MASK},
    {"ELU", keras_elu, KEEPS_MASK},
    {"PReLU", keras_prelu, KEEPS_MASK},
    {"Softmax tf.softmax", keras_softmax, KEEPS_MASK},

    {"Add Subtract Multiply Average Maximum Minimum Divide TrueDivide Power"
     " tf.add tf.subtract tf.multiply tf.maximum tf.minimum tf.divide tf.truediv tf.pow", keras_merge, DROPS_MASK},
    {"Concatenate Stack tf.concat tf.stack", keras_concatenate, DROPS_MASK},
    {"Equal NotEqual Less LessEqual Greater GreaterEqual LogicalAnd LogicalOr tf.equal tf.eq tf.not_equal tf.ne"
     " tf.less tf.less_equal tf.greater tf.greater_equal tf.logical_and tf.logical_or", keras_compare, DROPS_MASK},
    {"Sum Mean Max Min Any All"
     " tf.reduce_sum tf.reduce_mean tf.reduce_max tf.reduce_min tf.reduce_any tf.reduce_all", keras_reduce, DROPS_MASK},
    {"Where tf.where", keras_where, DROPS_MASK},
    {"Masking", keras_masking, DROPS_MASK},
    {KERAS_SET_MASK, keras_set_mask, DROPS_MASK},

    {"Dropout SpatialDropout1D SpatialDropout2D SpatialDropout3D AlphaDropout GaussianDropout GaussianNoise"
     " ActivityRegularization", keras_identity, KEEPS_MASK},
    {"Identity tf.identity", keras_identity, KEEPS_MASK_IN_3},
    {"Cast tf.cast", keras_cast, DROPS_MASK},
    {"Flatten", keras_flatten, DROPS_MASK},
    {"Reshape BroadcastTo tf.reshape", keras_reshape, DROPS_MASK},
    {"Permute Transpose tf.transpose", keras_permute, DROPS_MASK},
    {"RepeatVector", keras_repeat, DROPS_MASK},
    {"ExpandDims tf.expand_dims", keras_expand, DROPS_MASK},
    {"Squeeze tf.squeeze", keras_squeeze, DROPS_MASK},
    {"GetItem tf.getitem", keras_index, DROPS_MASK},
    {"Split tf.split", keras_split, DROPS_MASK},
    {"TimeDistributed", keras_fold, DROPS_MASK},
    {KERAS_UNFOLD, keras_unfold, DROPS_MASK},
};
// clang-format on

bool is_function(const keras_call *call)
{
    return starts_with(call->kind, "tf.") || !json_object_get(call->layer->config, "trainable");
}

const keras_kind *keras_kind_of(const keras_call *call)
{
    static const keras_kind RECURRENT = {"", keras_recurrent, DROPS_MASK}, FUNCTION = {"", keras_function, DROPS_MASK};
    if (call->plan)
        return &RECURRENT;
    const bool is_own = same_text(call->kind, call->layer->class) && *call->kind == '(';
    for (size_t i = 0; !is_own && i < COUNT_OF(KINDS); i++)
        if (is_kind(call, KINDS[i].names))
            return &KINDS[i];
    return is_function(call) && is_activation_function(call->kind) ? &FUNCTION : NULL;
}
