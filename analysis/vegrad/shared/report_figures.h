/* The figures that other commands make for a report, with cheap settings. Each writes its data to a scratch file. A
 * figure's arguments last until the next call, and its script is NULL where the subject has nothing to show. */
#ifndef VEGRAD_REPORT_FIGURES_H
#define VEGRAD_REPORT_FIGURES_H

#include "common/plot.h"
#include "common/subject.h"

/* Eigenvalues and singular values of each gate's W_hh, or of the last given Jacobian; and their pseudospectra. */
figure spectrum_figure(const vg_subject *it, size_t part, size_t threads);
figure pseudospectrum_figure(const vg_subject *it, size_t part, size_t threads);

/* The leading Lyapunov exponents, over the first few sequences. */
figure lyapunov_figure(const vg_subject *it, size_t part, size_t threads);

/* These three show the first sequence: the product's singular values, ‖∂h_t/∂s_k‖, and each unit's saturation. */
figure singular_values_figure(const vg_subject *it, size_t part, size_t threads);
figure norm_map_figure(const vg_subject *it, size_t part, size_t threads);
figure saturation_figure(const vg_subject *it, size_t part, size_t threads);

/* The gradient of the head's output, which takes WITH_READOUT. `advice` gets a sentence on the input window for the
 * caller to free, or NULL. `curves` is each sequence's ∂h_T/∂s_k, or NULL to have them measured. */
figure head_gradient_figure(const vg_subject *it, size_t part, const vg_curve *curves, size_t threads, char **advice);

#endif
