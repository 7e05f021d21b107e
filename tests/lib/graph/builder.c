/* Values of operations on constants, against numbers worked out by hand, and what the builder refuses. */
#include "check.h"

#define VALUES(...) ((const double[]){__VA_ARGS__})

/* 0 1 2
 * 3 4 5 */
static expr *counting(graph *g)
{
    return op_reshape(op_range(g, 6), DIMS(2, 3));
}

Test(graph_builder, index_maps)
{
    graph *g = fresh_graph();
    expr *x = counting(g), *t = op_transpose(x, (size_t[]){1, 0});
    assert_values(t, DIMS(3, 2), VALUES(0, 3, 1, 4, 2, 5));
    assert_values(op_reshape(t, DIMS(2, 3)), DIMS(2, 3), VALUES(0, 3, 1, 4, 2, 5));
    assert_values(op_slice(x, -1, 2, 2, -2), DIMS(2, 2), VALUES(2, 0, 5, 3));
    assert_values(op_reshape(op_flip(op_flip(x, 0), 1), DIMS(6)), DIMS(6), VALUES(5, 4, 3, 2, 1, 0));
    assert_values(op_at(x, 1, -1), DIMS(2), VALUES(2, 5));
    assert_values(op_slice_between(x, 1, 99, -99, -2), DIMS(2, 2), VALUES(2, 0, 5, 3));
    assert_values(op_slice_between(x, 1, -2, -1, 1), DIMS(2, 1), VALUES(1, 4));
    assert_values(op_repeat(op_at(x, 0, 1), 0, 2), DIMS(6), VALUES(3, 3, 4, 4, 5, 5));
    assert_values(op_tile(op_at(x, 0, 1), -1, 2), DIMS(6), VALUES(3, 4, 5, 3, 4, 5));
    assert_values(op_expand(op_unsqueeze(op_at(x, 1, 1), 1), DIMS(2)), DIMS(2, 2), VALUES(1, 1, 4, 4));
    assert_values(op_concat((expr *[]){t, op_slice(t, 1, 0, 0, 1), op_slice(t, 1, 0, 1, 1)}, 3, 1), DIMS(3, 3),
                  VALUES(0, 3, 0, 1, 4, 1, 2, 5, 2));
    assert_values(op_gather(x, 1, op_constant(g, DIMS(1, 2), VALUES(-1, 0))), DIMS(2, 1, 2), VALUES(2, 0, 5, 3));
    assert_values(op_gather_entries(x, 1, op_constant(g, DIMS(2, 1), VALUES(1, -1))), DIMS(2, 1), VALUES(1, 5));
}

Test(graph_builder, padding)
{
    expr *x = op_range(fresh_graph(), 3);
    assert_values(op_pad(x, 0, 2, -1, PAD_CONSTANT, 7), DIMS(4), VALUES(7, 7, 0, 1));
    assert_values(op_pad(x, 0, 1, 2, PAD_EDGE, 0), DIMS(6), VALUES(0, 0, 1, 2, 2, 2));
    assert_values(op_pad(x, 0, 3, 2, PAD_REFLECT, 0), DIMS(8), VALUES(1, 2, 1, 0, 1, 2, 1, 0));
    assert_values(op_pad(x, 0, 2, 1, PAD_WRAP, 0), DIMS(6), VALUES(1, 2, 0, 1, 2, 0));
}

Test(graph_builder, reductions_and_products)
{
    graph *g = fresh_graph();
    expr *x = counting(g);
    assert_values(op_sum(x, 1), DIMS(1, 3), VALUES(3, 5, 7));
    assert_values(op_mean(x, 2), DIMS(2, 1), VALUES(1, 4));
    assert_values(op_max(x, 3), DIMS(1, 1), VALUES(5));
    assert_values(op_min(x, 2), DIMS(2, 1), VALUES(0, 3));
    assert_values(op_product(x, 2), DIMS(2, 1), VALUES(0, 60));
    assert_values(op_argmax(op_apply_with(FN_CLIP, x, 0, 4), 1), DIMS(2, 1), VALUES(2, 1));
    assert_values(op_cumulative_sum(op_range(g, 5), 0), DIMS(5), VALUES(0, 1, 3, 6, 10));
    assert_values(op_linear(x, x, NULL), DIMS(2, 2), VALUES(5, 14, 14, 50));
    assert_values(op_matmul(x, op_range(g, 3)), DIMS(2), VALUES(5, 14));
    assert_values(op_matmul(op_range(g, 2), x), DIMS(3), VALUES(3, 4, 5));
    assert_values(op_softmax(op_apply(FN_LOG, x), 1), DIMS(2, 3), VALUES(0, 1 / 3., 2 / 3., 3 / 12., 4 / 12., 5 / 12.));
    assert_values(op_standardise(op_range(g, 2), 1, 0.75), DIMS(2), VALUES(-0.5, 0.5));
    assert_values(op_lower_triangle(g, 2, 3, 1), DIMS(2, 3), VALUES(1, 1, 0, 1, 1, 1));
}

Test(graph_builder, empty_tensors)
{
    graph *g = fresh_graph();
    expr *none = op_slice(counting(g), 1, 0, 0, 1);
    assert_values(op_sum(none, 2), DIMS(2, 1), VALUES(0, 0));
    assert_values(op_product(none, 2), DIMS(2, 1), VALUES(1, 1));
    assert_values(op_max(none, 2), DIMS(2, 1), VALUES(-INFINITY, -INFINITY));
    assert_values(op_linear(none, none, NULL), DIMS(2, 2), VALUES(0, 0, 0, 0));
}

Test(graph_builder, shape_arithmetic_is_exact)
{
    graph *g = fresh_graph();
    cr_assert_eq(*expr_values(op_divide(op_scalar(g, 49), op_scalar(g, 49))), 1);
    cr_assert_null(expr_values(op_add(op_input(g, DIMS(1)), op_scalar(g, 1))));
}

Test(graph_builder, refuses_what_does_not_fit)
{
    graph *g = fresh_graph();
    expr *x = counting(g);
    assert_failure(op_add(x, op_range(g, 2)), "the shapes (2, 3) and (2) do not fit");
    assert_failure(op_reshape(x, DIMS(4)), "cannot take the shape (4)");
    assert_failure(op_matmul(x, x), "cannot be multiplied");
    assert_failure(op_slice(x, 1, 1, 2, 2), "from 1 to 3 does not fit");
    assert_failure(op_at(x, 2, 0), "has no axis 2");
    assert_failure(op_transpose(x, (size_t[]){1, 1}), "each of 2 axes once");
    assert_failure(op_gather(x, 0, op_range(g, 3)), "2 is not an index into 2 entries");
    assert_failure(op_gather_entries(x, 1, op_constant(g, DIMS(1, 1), VALUES(3))), "index 3 is outside");
    assert_failure(op_concat((expr *[]){x, op_range(g, 3)}, 2, 0), "cannot be joined");
    assert_failure(op_pad(x, 0, INT64_MIN, INT64_MAX, PAD_EDGE, 0), "cannot be padded");
}

Test(graph_builder, the_first_failure_sticks)
{
    expr *x = counting(fresh_graph());
    assert_failure(op_softmax(op_matmul(op_reshape(x, DIMS(5)), x), 3), "cannot take the shape (5)");
    assert_values(op_sum(x, 3), DIMS(1, 1), VALUES(15));
}

Test(graph_builder, limits_are_met_at_once)
{
    graph *g = fresh_graph();
    assert_failure(op_input(g, DIMS(SIZE_MAX / 2, 0, 4)), "past the limit");
    expr *ones = op_expand(op_scalar(g, 1), DIMS(4096, 4096)), *x = op_input(g, DIMS(16384, 16384));
    assert_failure(op_matmul(op_expand(op_range(g, 4096), ones->shape), op_expand(op_range(g, 4096), ones->shape)),
                   "multiplications for its constants");
    expr *sum = x;
    for (size_t i = 0; i < 4; i++)
        sum = op_add(op_apply(FN_TANH, x), sum);
    graph_run *run;
    cr_assert_eq(graph_run_create(g, (graph_ends){.inputs = EXPRS(x), .results = EXPRS(sum)}, &run, NULL), VG_LIMIT);
    assert_failure(op_matmul(op_matmul(x, x), x), "multiplications");
}

Test(graph_builder, a_live_index_is_checked_when_it_is_run)
{
    graph *g = fresh_graph();
    expr *token = op_input(g, DIMS(1)), *row = op_gather(counting(g), 0, token);
    cr_assert_eq(evaluated(token, row, VALUES(1))[2], 5);
    graph_run *run;
    cr_assert_eq(graph_run_create(g, (graph_ends){.inputs = EXPRS(token), .results = EXPRS(row)}, &run, NULL), VG_OK);
    const double bad[] = {2, -3, 0.5, NAN};
    for (size_t i = 0; i < 4; i++)
        cr_assert_eq(graph_forward(run, (const double *[]){bad + i}, NULL, NULL), VG_BAD_DATA);
    graph_run_free(run);
}
