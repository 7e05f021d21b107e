/* HDF5, as Keras writes it: each dataset is a tensor named by its path, and a few attributes hold the configuration. */
#include "base/memory.h"
#include "io/containers/container.h"

#define ADVICE \
    "Keras files need HDF5: install libhdf5-dev (Debian, Ubuntu) or hdf5 (Homebrew, conda), and build vegrad again"

#ifdef HDF5_LIBRARY
#include <pthread.h>

#include "io/containers/child_process.h"
#include "io/containers/hdf5_api.h"

/* Most builds of HDF5 are not safe in two threads, even on different files. */
static pthread_mutex_t hdf5_lock = PTHREAD_MUTEX_INITIALIZER;

typedef struct {
    hdf5_api h5;
    container *file;
    byte_span image;
    hid_t handle;
    vg_status status; /* these two carry a failure out of HDF5's walk */
    vg_error *error;
} reader;

static vg_status damaged(const char *path, vg_error *error)
{
    return VG_FAIL(error, VG_BAD_DATA, "the HDF5 file is damaged at '/%s'", path);
}

/* Closes a handle of any kind, or nothing for a failed one. */
static void release(const hdf5_api *h5, hid_t handle)
{
    if (handle >= 0)
        h5->H5Idec_ref(handle);
}

/* An attribute's strings, as a new JSON array. Any other type gives an empty one, and damage gives NULL. */
static json_t *read_strings(const reader *in, hid_t attribute)
{
    const hdf5_api *h5 = &in->h5;
    hid_t type = h5->H5Aget_type(attribute), space = h5->H5Aget_space(attribute);
    size_t count = (size_t)h5->H5Sget_simple_extent_npoints(space), size = h5->H5Tget_size(type);
    const bool has_text = h5->H5Tget_class(type) == H5T_STRING && size && count;
    char *buffer = has_text && count <= in->image.size / size ? arena_new(&in->file->memory, count, size) : NULL;
    const bool is_read = buffer && h5->H5Aread(attribute, type, buffer) >= 0;
    json_t *strings = is_read || (type >= 0 && !has_text) ? json_array() : NULL;
    if (is_read) {
        bool pointers = h5->H5Tis_variable_str(type) > 0;
        for (size_t i = 0; i < count; i++) {
            char *text = buffer + i * size;
            if (pointers)
                text = ((char **)(void *)buffer)[i];
            json_array_append_new(strings, json_stringn_nocheck(text, !text      ? 0
                                                                      : pointers ? strlen(text)
                                                                                 : strnlen(text, size)));
            if (pointers)
                h5->H5free_memory(text);
        }
    }
    release(h5, type);
    release(h5, space);
    return strings;
}

/* False if it is damaged. To pass over it would be to guess what the file records, such as an activation. */
static bool add_attribute(const reader *in, hid_t object, const char *path, const char *key)
{
    if (in->h5.H5Aexists(object, key) == 0)
        return true;
    hid_t attribute = in->h5.H5Aopen(object, key, H5P_DEFAULT);
    json_t *strings = read_strings(in, attribute);
    release(&in->h5, attribute);
    if (strings)
        container_set_attribute(in->file, path, key, strings);
    return strings != NULL;
}

/* Keras stores bfloat16 as opaque bytes, and says so in an attribute. */
static element_type element_type_of(const reader *in, hid_t type, const char *path)
{
    const hdf5_api *h5 = &in->h5;
    H5T_class_t class = h5->H5Tget_class(type);
    size_t size = h5->H5Tget_size(type);
    bool big = h5->H5Tget_order(type) == H5T_ORDER_BE;
    if (size != 1 && size != 2 && size != 4 && size != 8)
        return (element_type){0};
    if (class == H5T_INTEGER)
        return (element_type){h5->H5Tget_sign(type) == H5T_SGN_NONE ? ELEMENT_UNSIGNED : ELEMENT_SIGNED, size, big};
    if (class == H5T_FLOAT && size > 1)
        return (element_type){size == 2 && h5->H5Tget_ebias(type) == 127 ? ELEMENT_BFLOAT : ELEMENT_FLOAT, size, big};
    if (class == H5T_OPAQUE && size == 2 && same_text(container_attribute(in->file, path, "dtype"), "bfloat16"))
        return (element_type){ELEMENT_BFLOAT, size, false};
    return (element_type){0};
}

/* A dataset whose bytes are not in one run: chunked, compressed or compact. */
typedef struct {
    const reader *in;
    const char *stored_path, *path;
} scattered;

static vg_status load_scattered(storage *place, vg_error *error)
{
    const scattered *source = place->source;
    const hdf5_api *h5 = &source->in->h5;
    unsigned char *buffer;
    vg_status status = container_unpacking_room(source->in->file, source->path, place->key, &buffer, error);
    if (status)
        return status;
    pthread_mutex_lock(&hdf5_lock);
    h5->H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    hid_t dataset = h5->H5Oopen(source->in->handle, source->stored_path, H5P_DEFAULT), type = h5->H5Dget_type(dataset);
    if (h5->H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer) < 0)
        status = VG_FAIL(error, VG_BAD_DATA, "tensor '%s' is damaged, or compressed by an HDF5 plugin", source->path);
    release(h5, type);
    release(h5, dataset);
    pthread_mutex_unlock(&hdf5_lock);
    place->bytes = (byte_span){buffer, (size_t)place->key};
    return status;
}

static storage *scattered_storage(const reader *in, const char *stored_path, const tensor *view)
{
    scattered *source = arena_new(&in->file->memory, 1, sizeof *source);
    char *copy = arena_new(&in->file->memory, strlen(stored_path) + 1, 1);
    storage *place = source && copy ? container_storage(in->file, (byte_span){0}) : NULL;
    if (!place)
        return NULL;
    *source = (scattered){in, memcpy(copy, stored_path, strlen(stored_path) + 1), view->name};
    *place = (storage){.load = load_scattered, .source = source};
    if (__builtin_mul_overflow(tensor_count(view), view->type.size, &place->key))
        place->key = UINT64_MAX;
    return place;
}

static vg_status add_dataset(const reader *in, hid_t dataset, const char *stored_path, const char *path)
{
    const hdf5_api *h5 = &in->h5;
    if (!add_attribute(in, dataset, path, "dtype"))
        return damaged(path, in->error);
    hid_t type = h5->H5Dget_type(dataset), space = h5->H5Dget_space(dataset), layout = h5->H5Dget_create_plist(dataset);
    hsize_t shape[H5S_MAX_RANK];
    int rank = h5->H5Sget_simple_extent_dims(space, shape, NULL);
    bool elsewhere = h5->H5Pget_external_count(layout) > 0 || h5->H5Pget_layout(layout) == H5D_VIRTUAL;
    tensor view = {.name = path, .type = element_type_of(in, type, path), .rank = (size_t)rank};
    release(h5, type);
    release(h5, space);
    release(h5, layout);
    if (rank < 0 || type < 0 || layout < 0)
        return damaged(path, in->error);
    if (elsewhere)
        return VG_FAIL(in->error, VG_UNSUPPORTED, "tensor '%s' is stored in another file, which vegrad does not open",
                       path);
    if (view.rank > VG_MAX_RANK)
        tensor_make_unreadable(&view);
    for (size_t axis = 0; axis < view.rank; axis++)
        view.shape[axis] = (size_t)shape[axis];
    tensor_make_row_major(&view);
    haddr_t offset = h5->H5Dget_offset(dataset);
    view.offset = offset == HADDR_UNDEF ? 0 : (size_t)offset;
    view.storage =
        offset == HADDR_UNDEF ? scattered_storage(in, stored_path, &view) : container_storage(in->file, in->image);
    return container_add(in->file, view, in->error);
}

/* Some versions of Keras on Windows join a path with backslashes. */
static const char *normal_path(arena *memory, const char *stored_path)
{
    char *path = (char *)arena_print(memory, "%s", stored_path);
    for (char *slash = path; (slash = strchr(slash, '\\'));)
        *slash = '/';
    return path;
}

static vg_status add_link(const reader *in, const char *stored_path, H5L_type_t kind)
{
    const char *path = normal_path(&in->file->memory, stored_path);
    if (strlen(path) > MAX_NAME)
        return VG_FAIL(in->error, VG_LIMIT, "an HDF5 path is longer than the limit of %d bytes", MAX_NAME);
    if (kind == H5L_TYPE_SOFT)
        return VG_OK;
    if (kind != H5L_TYPE_HARD)
        return VG_FAIL(in->error, VG_UNSUPPORTED, "'%s' links to another file, which vegrad does not open", path);
    hid_t object = in->h5.H5Oopen(in->handle, stored_path, H5P_DEFAULT);
    if (object < 0)
        return damaged(path, in->error);
    vg_status status = VG_OK;
    if (in->h5.H5Iget_type(object) == H5I_DATASET)
        status = add_dataset(in, object, stored_path, path);
    else if (!add_attribute(in, object, path, "name") || !add_attribute(in, object, path, "weight_names"))
        status = damaged(path, in->error);
    release(&in->h5, object);
    return status;
}

static herr_t visit(hid_t root, const char *stored_path, const H5L_info_t *link, void *context)
{
    (void)root;
    reader *in = context;
    in->status = add_link(in, stored_path, link->type);
    return in->status != VG_OK;
}

/* With these callbacks HDF5 reads the image where it lies: its "copy" is the image itself, and is never freed. */
static void *lend(size_t size, H5FD_file_image_op_t operation, void *image)
{
    (void)size, (void)operation;
    return image;
}

static void *skip_copy(void *target, const void *source, size_t size, H5FD_file_image_op_t operation, void *image)
{
    (void)size, (void)operation, (void)image;
    return target == source ? target : NULL;
}

static herr_t skip_free(void *memory, H5FD_file_image_op_t operation, void *image)
{
    (void)memory, (void)operation, (void)image;
    return 0;
}

static void *share(void *image)
{
    return image;
}

static herr_t unshare(void *image)
{
    (void)image;
    return 0;
}

/* The image needs a name that no file has, and that no other open image has. */
static hid_t open_image(const reader *in)
{
    const hdf5_api *h5 = &in->h5;
    void *image = (void *)in->image.data;
    H5FD_file_image_callbacks_t callbacks = {lend, skip_copy, NULL, skip_free, share, unshare, image};
    const unsigned read_only = 0; /* H5F_ACC_RDONLY expands to calls into the library */
    hid_t access = h5->H5Pcreate(*h5->H5P_CLS_FILE_ACCESS_ID_g), handle = -1;
    if (h5->H5Pset_fapl_core(access, 1 << 16, false) >= 0 && h5->H5Pset_file_image_callbacks(access, &callbacks) >= 0 &&
        h5->H5Pset_file_image(access, image, in->image.size) >= 0)
        handle = h5->H5Fopen(arena_print(&in->file->memory, "/dev/null/%p", (const void *)in), read_only, access);
    release(h5, access);
    return handle;
}

static vg_status list_contents(void *context, vg_error *error)
{
    reader *in = context;
    in->error = error;
    const hdf5_api *h5 = &in->h5;
    in->handle = open_image(in);
    if (in->handle < 0)
        return VG_FAIL(in->error, VG_BAD_DATA, "the HDF5 file is truncated or damaged");
    if (!add_attribute(in, in->handle, "", "keras_version") || !add_attribute(in, in->handle, "", "model_config"))
        return damaged("", in->error);
    return h5->H5Lvisit(in->handle, H5_INDEX_NAME, H5_ITER_INC, visit, in) < 0 ? damaged("", in->error) : in->status;
}

/* HDF5 trusts what a file says of its own structure: one wrong byte there can make it crash, or loop for ever. */
static vg_status list_with_care(reader *in, vg_error *error)
{
    in->h5.H5open();
    in->h5.H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    in->h5.H5PLset_loading_state(0);
    if (!in->file->may_fork)
        return list_contents(in, error);
    vg_status status = try_in_child(list_contents, in, 2 + min_size(in->image.size >> 22, 120),
                                    "the HDF5 file is damaged, so badly that the HDF5 library cannot list it", error);
    return status ? status : list_contents(in, error);
}

static void close_reader(void *resource)
{
    const reader *in = resource;
    pthread_mutex_lock(&hdf5_lock);
    release(&in->h5, in->handle);
    pthread_mutex_unlock(&hdf5_lock);
}

vg_status read_hdf5(container *file, byte_span image, vg_error *error)
{
#define ENTRY(name) SYMBOL_ENTRY(hdf5_api, name)
    static const symbol SYMBOLS[] = {HDF5_SYMBOLS(ENTRY)};
    reader *in = arena_new(&file->memory, 1, sizeof *in);
    if (!in)
        return out_of_memory(error, "the HDF5 file");
    *in = (reader){.file = file, .image = image, .handle = -1};
    vg_status status = shared_library_load(HDF5_LIBRARY, SYMBOLS, COUNT_OF(SYMBOLS), &in->h5, ADVICE, error);
    if (status)
        return status;
    if (!arena_adopt(&file->memory, in, close_reader))
        return out_of_memory(error, "the HDF5 file");
    pthread_mutex_lock(&hdf5_lock);
    status = list_with_care(in, error);
    pthread_mutex_unlock(&hdf5_lock);
    const char *config = status ? NULL : container_attribute(file, "", "model_config");
    return config ? container_parse_python_json(file, span_of(config), "model_config", &file->keras_model, error)
                  : status;
}

#else

vg_status read_hdf5(container *file, byte_span image, vg_error *error)
{
    (void)file, (void)image;
    return VG_FAIL(error, VG_UNSUPPORTED, ADVICE);
}

#endif
