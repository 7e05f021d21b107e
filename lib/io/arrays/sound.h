/* Sound files, through libsndfile. */
#ifndef IO_ARRAYS_SOUND_H
#define IO_ARRAYS_SOUND_H

#include "io/bytes.h"
#include "vegrad/array.h"

/* WAV, FLAC or Ogg. */
bool sound_recognises(byte_span bytes);
/* (samples, channels), with full scale at 1. Channels are averaged where another width is expected. */
vg_status sound_read(const char *name, byte_span bytes, const vg_array_options *options, vg_array *array,
                     vg_error *error);

#endif
