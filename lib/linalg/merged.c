#include "linalg/merged.h"

#include "base/memory.h"

enum { MOST_GATES = MOST_TERMS, MOST_PARTS = 2 };

/* Σ_g dz_g W_g, where dz_g is the sum of the state's parts, each times a factor. */
typedef struct {
    size_t gates;
    packed weights[MOST_GATES];
    rows probed[MOST_GATES]; /* the probe's dz_g */
    rows factors;            /* (1, gates · state size), with the state's own exponents in them */
} gated_product;

/* state ← state (diagonals) + to_state, and input += to_input. */
typedef struct {
    size_t units, parts;
    size_t entrywise;           /* how many operations come before the products */
    bool replaces_first;        /* `to_state` replaces the first part, and is not added to it */
    rows diagonals[MOST_PARTS]; /* (1, state size): what each part gives to every part, through no weights */
    gated_product to_state, to_input;
} merged_pull;

size_t merged_scratch_size(size_t count, size_t state_size, size_t columns)
{
    return packed_size(state_size, columns) + scratch_size(count, max_size(state_size, columns), 2, columns) +
           scratch_size(1, MOST_GATES * state_size, 8, 0);
}

static bool lies_in(rows part, rows whole)
{
    return (uintptr_t)part.value - (uintptr_t)whole.value < whole.width * sizeof(double);
}

static bool add_gates(gated_product *product, const linear_operation *op, size_t units)
{
    if (op->a.width % units || product->gates + op->a.width / units > MOST_GATES)
        return false;
    for (size_t first = 0; first < op->a.width; first += units) {
        product->weights[product->gates] = packed_rows(&op->map.as_is, first, units);
        product->probed[product->gates++] = rows_columns(op->a, first, units);
    }
    return true;
}

/* False unless the journal ends in its products, and they go from the gates to the input or the state's first part. */
static bool find_products(const struct journal *journal, pulled_rows probe, merged_pull *pull)
{
    while (pull->entrywise < journal->count && !journal->entries[pull->entrywise].map.parts)
        pull->entrywise++;
    for (size_t i = pull->entrywise; i < journal->count; i++) {
        const linear_operation *op = &journal->entries[i];
        const bool is_first = !pull->to_state.gates;
        const bool to_state = op->out.value == probe.state.value && op->out.width == pull->units;
        const bool fits = to_state ? op->adds || is_first : op->adds && op->out.value == probe.input.value;
        if (!op->map.parts || !fits || lies_in(op->a, probe.state) ||
            !add_gates(to_state ? &pull->to_state : &pull->to_input, op, pull->units))
            return false;
        pull->replaces_first |= !op->adds;
    }
    return true;
}

static rows part_of(const merged_pull *pull, rows state, size_t part)
{
    return rows_columns(state, part * pull->units, pull->units);
}

static void read_factors(const merged_pull *pull, const gated_product *product, size_t part, rows exponents)
{
    for (size_t gate = 0; gate < product->gates; gate++)
        rows_times(part_of(pull, product->factors, gate * pull->parts + part), product->probed[gate], exponents);
}

static void find_factors(merged_pull *pull, rows probe, rows state, scratch *s)
{
    const rows ones = factor_constant(1, pull->units, s);
    pull->to_state.factors = scratch_rows(s, 1, pull->to_state.gates * state.width);
    pull->to_input.factors = scratch_rows(s, 1, pull->to_input.gates * state.width);
    for (size_t part = 0; part < pull->parts; part++) {
        rows_zero(probe);
        rows_copy(part_of(pull, probe, part), ones);
        for (size_t i = 0; i < pull->entrywise; i++)
            linear_apply_entrywise(&s->journal->entries[i], s);

        rows exponents = ones;
        exponents.exponent = part_of(pull, state, part).exponent;
        read_factors(pull, &pull->to_state, part, exponents);
        read_factors(pull, &pull->to_input, part, exponents);
        pull->diagonals[part] = scratch_rows(s, 1, state.width);
        rows_copy(pull->diagonals[part], probe);
    }
}

/* out = state (Σ_g diag(f_g) W_g). Bringing the factors to one exponent does the same for the state, at no cost. */
static bool multiply_merged(rows out, rows state, const gated_product *product, scratch s)
{
    if (!product->gates)
        return true;
    double exponent;
    const rows factors = rows_aligned(product->factors, &exponent, &s);
    packed merged = packed_in(scratch_take(&s, packed_size(state.width, out.width)), state.width, out.width);
    packed_combine(&merged, product->weights, product->gates, factors.value, state.count);
    return rows_multiply_aligned(out, state, exponent, &merged, s);
}

/* What part `from` gives to part `to`, through no weights. */
static rows diagonal(const merged_pull *pull, size_t from, size_t to)
{
    return part_of(pull, pull->diagonals[from], to);
}

bool linear_replay_merged(pulled_rows probe, size_t units, pulled_rows d, scratch s)
{
    merged_pull pull = {.units = units, .parts = d.state.width / units};
    if (d.state.width % units || pull.parts > MOST_PARTS || !find_products(s.journal, probe, &pull) ||
        pull.replaces_first != (pull.parts == 2))
        return false;
    find_factors(&pull, probe.state, d.state, &s);

    const rows to_state = scratch_rows(&s, d.state.count, pull.to_state.gates ? units : 0);
    const rows to_input = scratch_rows(&s, d.state.count, pull.to_input.gates ? d.input.width : 0);
    if (!multiply_merged(to_state, d.state, &pull.to_state, s) ||
        !multiply_merged(to_input, d.state, &pull.to_input, s))
        return false;

    const rows dh = part_of(&pull, d.state, 0);
    if (pull.replaces_first) {
        rows_blend(part_of(&pull, d.state, 1), diagonal(&pull, 1, 1), dh, diagonal(&pull, 0, 1), &s);
        rows_copy(dh, to_state);
    } else if (to_state.width) {
        rows_blend(dh, diagonal(&pull, 0, 0), to_state, factor_constant(1, units, &s), &s);
    } else {
        rows_times(dh, dh, diagonal(&pull, 0, 0));
    }
    rows_settle(part_of(&pull, d.state, pull.parts - 1), &s); /* a product is settled already */
    if (to_input.width)
        rows_add(d.input, to_input, &s);
    return true;
}
