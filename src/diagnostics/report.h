/* Writing a survey as text or as JSON. Needs no mutex. */
#ifndef MIDP_REPORT_H
#define MIDP_REPORT_H

#include "diagnostics/survey.h"

/* Flushes `out`. MID_E_SYSTEM if a write fails. */
mid_status midp_report_write(const struct survey *survey, mid_report_format format, FILE *out);

#endif
