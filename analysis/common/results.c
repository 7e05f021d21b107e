#include "common/results.h"

#include <stdlib.h>
#include <string.h>

#include "common/options.h"
#include "common/output.h"

static const char *data_path, *plot_path, *data_copy;

void results_options(void)
{
    options_group("Output");
    option_output_file("o,output=FILE", &data_path, "write here instead of to standard output");
    option_figure_file("plot=FILE", &plot_path, "also draw it: .png, .svg, .pdf, or - for the terminal");
}

const char *results_path(void)
{
    return data_path;
}

const char *results_plot_path(void)
{
    return plot_path;
}

table *results_open(const char *header)
{
    table *rows = table_open(data_path, header);
    if (plot_path)
        data_copy = table_keep_copy(rows);
    return rows;
}

void results_close(table *rows, const char *script, const char *const *arguments)
{
    table_close(rows);
    results_draw(&(figure){script, data_copy, arguments});
}

void results_draw_to(const figure *drawing, const char *path, const char *data)
{
    if (!path)
        return;
    if (strcmp(path, "-") == 0 && output_is_standard(data)) {
        char *characters = plot_to_memory(drawing, "-", NULL);
        fputs(characters, stderr);
        free(characters);
    } else {
        plot_to_file(drawing, path);
    }
}

void results_draw(const figure *drawing)
{
    results_draw_to(drawing, plot_path, data_path);
}
