/* The diagnosis of each part of a subject, in words and as JSON. docs/outputs.md has the keys. */
#ifndef VEGRAD_FINDING_H
#define VEGRAD_FINDING_H

#include "vegrad/diagnosis.h"
#include "vegrad/time_scales.h"

VG_API_BEGIN

/* All zero is the default. */
typedef struct {
    size_t need;     /* say whether the gradient reaches this lag; 0 for none */
    bool has_method; /* otherwise it is VG_METHOD_AUTO */
    vg_method method;
    bool detaches;    /* the model is known to detach its state, which is then the cause of a zero gradient */
    double threshold; /* this and the rest are as in vg_diagnosis_options */
    bool without_remedies;
    size_t threads;
    vg_progress progress;
} vg_finding_options;

typedef struct {
    const vg_subject *subject; /* which must outlive the finding */
    size_t part, need;
    vg_diagnosis diagnosis;
    vg_time_scales scales; /* of state-space and linear layers */
} vg_finding;

vg_status vg_finding_make(const vg_subject *subject, size_t part, const vg_finding_options *options,
                          vg_finding *finding, vg_error *error);
void vg_finding_free(vg_finding *finding);

/* An explosion comes first, then vanishing, and then the shortest horizon. */
const vg_finding *vg_findings_worst(const vg_finding *findings, size_t count);

/* Marks the lags that land in padding, in a curve of this part for each of the subject's sequences. */
void vg_subject_skip_padding(const vg_subject *subject, size_t part, vg_curve *curves);

/* The caller frees each of the next three texts. They are NULL if memory runs out. */

/* What `vegrad diagnose` prints about the parts of one subject, without and with --json. */
char *vg_findings_text(const vg_finding *findings, size_t count);
char *vg_findings_json(const vg_finding *findings, size_t count);

/* One topic of that text, to lay out in another way. Each line is a paragraph, or a table's row with tabs between its
 * cells. It is empty where the topic does not apply. */
char *vg_finding_topic(const vg_finding *finding, size_t topic);
/* "Verdict", "Need" and so on; NULL past the last. */
const char *vg_topic_label(size_t topic);

/* These return `text`: "forget gate", "W_hh x 1.3". */
enum { VG_PHRASE_TEXT = 64 };
const char *vg_cause_phrase(const vg_finding *finding, vg_cause cause, char text[VG_PHRASE_TEXT]);
const char *vg_remedy_phrase(const vg_finding *finding, const vg_remedy *remedy, char text[VG_PHRASE_TEXT]);

VG_API_END
#endif
