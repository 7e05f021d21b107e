/* Arrays of numbers, and the NPY, CSV and sound files that hold them. */
#ifndef VEGRAD_ARRAY_H
#define VEGRAD_ARRAY_H

#include "vegrad/base.h"

VG_API_BEGIN

enum { VG_MAX_RANK = 8 };

typedef struct {
    size_t rank;
    size_t shape[VG_MAX_RANK];
    double *values;  /* row-major, from malloc or its kin */
    bool integers;   /* stored as whole numbers, as tokens and lengths are */
    bool is_complex; /* the last axis, of 2, holds real and imaginary parts */
} vg_array;

/* The product of the shape. */
size_t vg_array_count(const vg_array *array);
void vg_array_free(vg_array *array);

/* "[273, 30, 1]" */
enum { VG_SHAPE_TEXT = 24 * VG_MAX_RANK };
char *vg_format_shape(size_t rank, const size_t *shape, char text[VG_SHAPE_TEXT]);

/* What a reader assumed, left out or found suspicious, in words for the user: one line each, ending in a newline.
 * Start from all zero. What does not fit is dropped. */
typedef struct {
    char text[8192];
} vg_notes;

/* Does nothing when `notes` is NULL. */
void vg_notes_add(vg_notes *notes, const char *format, ...) __attribute__((format(printf, 2, 3)));

typedef enum { VG_HEADER_DETECT, VG_HEADER_PRESENT, VG_HEADER_ABSENT } vg_header;
typedef enum { VG_TOTALS_DETECT, VG_TOTALS_PRESENT, VG_TOTALS_ABSENT } vg_totals;
typedef enum { VG_DECIMAL_DETECT, VG_DECIMAL_POINT, VG_DECIMAL_COMMA } vg_decimal;

/* All zero is the default: what the file itself settles is followed, and what it leaves open is refused. */
typedef struct {
    const char *columns; /* names, or numbers from 0, with commas between; NULL for all that hold data */
    vg_header header;
    vg_decimal decimal;
    bool square;     /* a square matrix is expected, which tells labels from data */
    size_t width;    /* this many columns are expected, which does the same; 0 when unknown */
    vg_notes *notes; /* may be NULL */
    bool series;     /* rows are steps: they are put in the order of their dates, and a last row of sums is left out */
    bool keep_gaps;  /* a missing value becomes NaN, and is not refused */
    bool accepts_complex; /* otherwise complex numbers are refused */
    vg_totals totals;     /* whether the last row of numbers in a series holds sums or means */
} vg_array_options;

/* Reads an NPY, CSV or sound file, known by its bytes; it may be a pipe. CSV and sound give rank 2. Every value is
 * finite, but for gaps that are kept. `options` may be NULL. */
vg_status vg_array_read(const char *path, const vg_array_options *options, vg_array *array, vg_error *error);

/* The same for an array in memory, which is copied. */
vg_status vg_array_copy(const vg_array *given, const vg_array_options *options, vg_array *array, vg_error *error);

/* The same for CSV text in memory. `name` stands for it in messages. */
vg_status vg_array_parse_csv(const char *name, const char *text, size_t length, const vg_array_options *options,
                             vg_array *array, vg_error *error);

VG_API_END
#endif
