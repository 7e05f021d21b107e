#include "io/arrays/sound.h"

#include <stdio.h>

#include "base/memory.h"
#include "io/shared_library.h"
#include "io/text.h"

#define ADVICE                                                                                                    \
    "sound files need libsndfile: install libsndfile1-dev (Debian, Ubuntu) or libsndfile (Homebrew, conda), and " \
    "build vegrad again"

bool sound_recognises(byte_span bytes)
{
    const bool is_wav = bytes.size >= 12 && memcmp(bytes.data + 8, "WAVE", 4) == 0 && bytes.data[0] == 'R' &&
                        memchr(bytes.data, 0, min_size(bytes.size, 64));
    return is_wav || span_starts_with(bytes, "fLaC\0", 5) || span_starts_with(bytes, "OggS\0", 5);
}

#ifdef SOUND_LIBRARY
#include <sndfile.h>

#define SOUND_SYMBOLS(X) X(sf_open_virtual) X(sf_readf_double) X(sf_close)

typedef struct {
    SOUND_SYMBOLS(SYMBOL_POINTER)
} sound_api;

/* The bytes as a file, since they may have come through a pipe. */
static sf_count_t seek_in(sf_count_t offset, int whence, void *file)
{
    return fseeko(file, offset, whence) ? -1 : ftello(file);
}

static sf_count_t position_in(void *file)
{
    return ftello(file);
}

static sf_count_t length_of(void *file)
{
    const sf_count_t position = ftello(file), length = seek_in(0, SEEK_END, file);
    seek_in(position, SEEK_SET, file);
    return length;
}

static sf_count_t read_from(void *buffer, sf_count_t count, void *file)
{
    return (sf_count_t)fread(buffer, 1, (size_t)count, file);
}

static void average_channels(vg_array *array)
{
    const size_t channels = array->shape[1];
    for (size_t t = 0; t < array->shape[0]; t++) {
        double sum = 0;
        for (size_t channel = 0; channel < channels; channel++)
            sum += array->values[t * channels + channel];
        array->values[t] = sum / (double)channels;
    }
    array->shape[1] = 1;
}

static vg_status read_samples(const sound_api *api, SNDFILE *sound, SF_INFO info, vg_array *array, vg_error *error)
{
    if (info.frames > VG_MAX_STEPS)
        return VG_FAIL(error, VG_LIMIT, "the sound is longer than the limit of %d samples", VG_MAX_STEPS);
    const size_t samples = (size_t)info.frames, channels = (size_t)info.channels;
    *array = (vg_array){.rank = 2, .shape = {samples, channels}, .values = new_doubles(samples, channels)};
    if (!array->values)
        return out_of_memory(error, "the sound");
    if (api->sf_readf_double(sound, array->values, info.frames) != info.frames)
        return VG_FAIL(error, VG_BAD_DATA, "the sound file is cut short");
    return VG_OK;
}

static void describe_and_mix(const char *name, SF_INFO info, const vg_array_options *options, vg_array *array)
{
    const size_t channels = array->shape[1];
    vg_notes_add(options->notes, "%s: %.3g s of sound in %zu channel%s, between -1 and 1", name,
                 (double)info.frames / info.samplerate, channels, plural(channels));
    vg_notes_add(options->notes, "assumed: the model takes sound at %d Hz, as %s has it", info.samplerate, name);
    if (channels > 1 && options->width && options->width != channels) {
        vg_notes_add(options->notes, "%s: the channels are averaged", name);
        average_channels(array);
    }
}

vg_status sound_read(const char *name, byte_span bytes, const vg_array_options *options, vg_array *array,
                     vg_error *error)
{
#define ENTRY(name) SYMBOL_ENTRY(sound_api, name)
    static const symbol SYMBOLS[] = {SOUND_SYMBOLS(ENTRY)};
    sound_api api;
    vg_status status = shared_library_load(SOUND_LIBRARY, SYMBOLS, COUNT_OF(SYMBOLS), &api, ADVICE, error);
    if (status)
        return status;
    FILE *file = fmemopen((void *)bytes.data, bytes.size, "rb");
    if (!file)
        return out_of_memory(error, "the sound");
    SF_VIRTUAL_IO access = {length_of, seek_in, read_from, NULL, position_in};
    SF_INFO info = {0};
    SNDFILE *sound = api.sf_open_virtual(&access, SFM_READ, &info, file);
    if (sound) {
        status = read_samples(&api, sound, info, array, error);
        api.sf_close(sound);
    } else {
        status =
            VG_FAIL(error, VG_BAD_DATA, "the sound file is damaged, or has an encoding that libsndfile does not read");
    }
    fclose(file);
    if (!status)
        describe_and_mix(name, info, options, array);
    return status;
}

#else

vg_status sound_read(const char *name, byte_span bytes, const vg_array_options *options, vg_array *array,
                     vg_error *error)
{
    (void)name, (void)bytes, (void)options, (void)array;
    return VG_FAIL(error, VG_UNSUPPORTED, ADVICE);
}

#endif
