#include "fuzz/fuzz.h"

typedef struct {
    json_t *parent, *value;
    const char *key; /* NULL in an array */
    size_t index;
} place;

static place random_place(json_t *root, vg_random *random)
{
    place at = {.value = root};
    for (size_t count; (count = json_array_size(at.value) + json_object_size(at.value));) {
        at = (place){at.value, NULL, NULL, vg_random_below(random, count)};
        void *member = json_object_iter(at.parent);
        for (size_t i = 0; member && i < at.index; i++)
            member = json_object_iter_next(at.parent, member);
        at.key = json_object_iter_key(member);
        at.value = member ? json_object_iter_value(member) : json_array_get(at.parent, at.index);
        if (vg_random_below(random, 8) == 0)
            break;
    }
    return at;
}

/* NULL drops the value. */
static json_t *replacement(json_t *root, const json_t *old, vg_random *random)
{
    static const double NUMBERS[] = {0, 1, 2, 3, 4, 6, -1, -2, -3, 0.5, 1000, 0x1p31, 0x1p32, 0x1p61, -0x1p63, 1e300};
    const size_t choice = vg_random_below(random, 4);
    if (choice > 1 && json_is_number(old))
        return json_real(NUMBERS[vg_random_below(random, sizeof NUMBERS / sizeof *NUMBERS)]);
    if (choice > 1 && json_is_boolean(old))
        return json_boolean(json_is_false(old));
    return choice ? json_deep_copy(random_place(root, random).value) : NULL;
}

void mutate_json(json_t *root, vg_random *random)
{
    for (size_t count = 1 + vg_random_below(random, 3); count--;) {
        const place at = random_place(root, random);
        json_t *other = replacement(root, at.value, random);
        if (at.key)
            (void)(other ? json_object_set_new(at.parent, at.key, other) : json_object_del(at.parent, at.key));
        else if (!other || vg_random_below(random, 2))
            json_array_remove(at.parent, at.index);
        if (other && !at.key)
            json_array_insert_new(at.parent, at.index, other);
    }
}

size_t dump_json(json_t *value, uint8_t *data, size_t room)
{
    const size_t size = json_dumpb(value, (char *)data, room, JSON_COMPACT);
    json_decref(value);
    return size <= room ? size : 0;
}
