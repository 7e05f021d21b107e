/* The figures of a report. Each is drawn by the command that it belongs to. */
#include "../shared/curve_family.h"
#include "../shared/report_figures.h"
#include "html.h"
#include "report.h"

enum { MOST_OVERLAID = 8 }; /* as many as there are colours */

/* One figure of one finding. Both are for the caller to free, and stay NULL where there is nothing to show. */
typedef struct {
    char *svg, *remark;
} drawing;

static char *svg_of(figure drawn)
{
    return drawn.script ? plot_to_memory(&drawn, ".svg", NULL) : NULL;
}

static drawing draw_curve(const report *page, const vg_finding *f)
{
    (void)page;
    return (drawing){svg_of(curve_figure(f->subject, f->part, f->diagnosis.curves)), NULL};
}

static drawing draw_cause(const report *page, const vg_finding *f)
{
    (void)page;
    return (drawing){svg_of(finding_figure(f, "")), NULL};
}

static drawing draw_scales(const report *page, const vg_finding *f)
{
    (void)page;
    return (drawing){f->scales.layer_count ? svg_of(scales_figure(f, "")) : NULL, NULL};
}

static drawing draw_head_gradient(const report *page, const vg_finding *f)
{
    drawing drawn = {0};
    const vg_curve *curves = f->subject->block == VG_BLOCK_OUTPUT ? f->diagnosis.curves : NULL;
    drawn.svg = svg_of(head_gradient_figure(f->subject, f->part, curves, page->threads, &drawn.remark));
    return drawn;
}

/* No gate's matrix is ever raised to a power, so its pseudospectra say little about the gradient. */
static drawing draw_pseudospectra(const report *page, const vg_finding *f)
{
    const vg_system_info *info = vg_system_describe(f->subject->parts[f->part].system);
    for (size_t i = 0; i < info->signal_count; i++)
        if (info->signals[i].role == VG_ROLE_KEEP)
            return (drawing){0};
    return (drawing){svg_of(pseudospectrum_figure(f->subject, f->part, page->threads)), NULL};
}

/* A section has either `draw` or `look`. */
static const struct section {
    const char *heading, *how_to_read;
    drawing (*draw)(const report *page, const vg_finding *f);
    figure (*look)(const vg_subject *it, size_t part, size_t threads);
} SECTIONS[] = {
    {"The gradient against the lag",
     "The line shows how much gradient is left that many steps back: 0.01 means a hundredth, and a network hardly "
     "learns from steps where so little arrives.",
     .draw = draw_curve},
    {"Which layers and heads remember",
     "Each point is one head or channel: those that are high in the upper two panels carry the model's long memory, "
     "and "
     "an amber one keeps growing, so that a longer input takes it to states that training never saw.",
     .draw = draw_scales},
    {"Causes and remedies",
     "The upper bars add up to the measured rate, with losses to the left and gains to the right; any lower bars show "
     "how far back the gradient reaches after one change.",
     .draw = draw_cause},
    {"Which past inputs matter",
     "The lines show how much the model's own output responds to each earlier step, beside the worst case: inputs far "
     "down the line hardly matter to these weights, whether or not they matter to the task.",
     .draw = draw_head_gradient},
    {"Eigenvalues and singular values",
     "Eigenvalues inside the unit circle shrink the gradient and those outside it grow it; singular values above 1 "
     "allow growth for a while. Those of W_hh leave out the slopes and gates, and those of a Jacobian hold for one "
     "step.",
     .look = spectrum_figure},
    {"Pseudospectra",
     "A small change to the matrix could put an eigenvalue anywhere that is dark: where the dark reaches far outside "
     "the unit circle, expect the gradient to grow before it decays.",
     .draw = draw_pseudospectra},
    {"Lyapunov exponents",
     "Each is the long-run growth a step of one direction of the state: those near zero carry long memories, and any "
     "above zero mean chaos and an exploding gradient. On short sequences they are rough.",
     .look = lyapunov_figure},
    {"How many directions survive",
     "Each line is one singular value of the product, on the first sequence: where they fan out, the gradient has "
     "collapsed onto a few directions.",
     .look = singular_values_figure},
    {"From any step to any other",
     "Each point is the norm of the gradient from one step of the first sequence back to an earlier one: a sudden edge "
     "marks a step at which the network forgets.",
     .look = norm_map_figure},
    {"Saturation, unit by unit",
     "Each row is one unit along the first sequence: where it is dark, the unit is saturated and passes little "
     "gradient back through the weights.",
     .look = saturation_figure},
};

static void write_figure(FILE *file, drawing drawn, size_t number, const char *heading, const char *caption)
{
    fputs("<figure>\n", file);
    if (caption)
        html_element(file, "figcaption", caption);
    html_svg(file, drawn.svg, number, heading);
    if (drawn.remark)
        html_element(file, "p", drawn.remark);
    fputs("</figure>\n", file);
    free(drawn.svg);
    free(drawn.remark);
}

static void begin_section(FILE *file, const char *heading, const char *how_to_read)
{
    fputs("<section>\n", file);
    html_element(file, "h2", heading);
    html_element(file, "p", how_to_read);
    fputs("<div class=\"figures\">\n", file);
}

static void end_section(FILE *file)
{
    fputs("</div>\n</section>\n", file);
}

static void write_overlay(FILE *file, const report *page)
{
    static const char heading[] = "All on one scale";
    curve_family families[MOST_OVERLAID];
    for (size_t i = 0; i < page->count; i++)
        families[i] = (curve_family){page->titles[i], 1, &page->findings[i].diagnosis.typical};
    begin_section(file, heading, "Each line is the typical norm of one gradient: a flatter line is a longer memory.");
    const drawing drawn = {svg_of(families_figure("", page->findings->subject->block, page->count, families)), NULL};
    write_figure(file, drawn, 0, heading, NULL);
    end_section(file);
}

/* The closer looks need a state, and one that lasts through the whole input. */
static bool applies(const struct section *section, const vg_finding *f)
{
    if (f->subject->stack || !vg_system_describe(f->subject->parts[f->part].system)->state_size)
        return section->draw == draw_curve || section->draw == draw_scales;
    return !f->diagnosis.state.overflows_within || section->draw == draw_curve || section->draw == draw_cause;
}

void report_write_figures(FILE *file, const report *page)
{
    if (page->count > 1 && page->count <= MOST_OVERLAID)
        write_overlay(file, page);
    size_t number = 0;
    progress_start("figures");
    for (const struct section *section = SECTIONS; section < SECTIONS + COUNT_OF(SECTIONS); section++) {
        const size_t before = number;
        for (size_t i = 0; i < page->count; i++) {
            const vg_finding *f = &page->findings[i];
            progress_part((size_t)(section - SECTIONS) * page->count + i, COUNT_OF(SECTIONS) * page->count);
            progress_update(0);
            if (!applies(section, f))
                continue;
            const drawing drawn = section->look
                                      ? (drawing){svg_of(section->look(f->subject, f->part, page->threads)), NULL}
                                      : section->draw(page, f);
            if (!drawn.svg)
                continue;
            if (number++ == before)
                begin_section(file, section->heading, section->how_to_read);
            write_figure(file, drawn, number, section->heading, page->count > 1 ? page->titles[i] : NULL);
        }
        if (number > before)
            end_section(file);
    }
    progress_clear();
}
