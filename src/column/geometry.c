#include "column/geometry.h"

#include "column/ascii.h"
#include "column/points.h"
#include "column/text_kernels.h"
#include "column/wkt.h"

static const char *or_plainly(const char *reason) { return reason ? reason : "is not a geometry that fits"; }

static const char *invalid(const char *problem, arena *a) {
    return or_plainly(arena_printf(a, "is not a valid geometry: %s", problem));
}

static const char *other_srid(int32_t has, int32_t wanted, arena *a) {
    return or_plainly(wanted ? arena_printf(a, "has the SRID %d, not %d", has, wanted)
                             : arena_printf(a, "would lose its SRID; declare the column as SDO_GEOMETRY(%d)", has));
}

static void find_strays(void *context, const wkb_part *p, bool after) {
    for (size_t i = 0; !after && p->points && i < p->count; i++)
        *(bool *)context |= !point_is_longitude(wkb_ordinate(p, i, 0)) || !point_is_latitude(wkb_ordinate(p, i, 1));
}

/* WKB that another program stored is kept as it is if it is well formed, whatever its coordinates. */
static const char *wrap(buffer *wkb, bool stored, int32_t srid, const datatype *to, arena *a) {
    if (to->srid != SRID_IN_VALUE) {
        if (srid && srid != to->srid) return other_srid(srid, to->srid, a);
        srid = to->srid;
    }
    bool strays = false;
    const char *problem = stored ? wkb_walk_stored(buffer_span(wkb), NULL, NULL)
                                 : wkb_walk(buffer_span(wkb), srid_is_geodetic(srid) ? find_strays : NULL, &strays);
    if (problem) return invalid(problem, a);
    if (strays) return "has a point that is not a longitude and a latitude, in that order";
    if (to->srid == SRID_IN_VALUE) buffer_append(wkb, &srid, sizeof srid);
    return NULL;
}

const char *geometry_wrap(buffer *wkb, int32_t srid, const datatype *to, arena *a) {
    return wrap(wkb, false, srid, to, a);
}

/* PostGIS flags the type code, and puts the SRID after it. Gives 0 if there is none. */
static int32_t remove_srid(buffer *wkb) {
    enum { HEADER = 5, FLAG = 0x20 };
    if (wkb->size < HEADER + sizeof(int32_t)) return 0;
    char *flags = &wkb->data[wkb->data[0] ? 4 : 1];
    uint32_t srid = wkb->data[0] ? load_u32(wkb->data + HEADER) : __builtin_bswap32(load_u32(wkb->data + HEADER));
    if (*flags != FLAG || srid > INT32_MAX) return 0;
    *flags = 0;
    wkb->size -= sizeof srid;
    memmove(wkb->data + HEADER, wkb->data + HEADER + sizeof srid, wkb->size - HEADER);
    return (int32_t)srid;
}

const char *geometry_read(span input, bool is_text, int32_t srid, const datatype *to, arena *a, buffer *out) {
    buffer_clear(out);
    int32_t named = 0;
    if (is_text) input = ascii_trim(input);
    if (is_text && input.size && ascii_is_letter(*input.data)) {
        const char *problem = wkt_to_wkb(input, out, &named);
        if (problem) return invalid(problem, a);
    } else {
        char *room = buffer_room(out, input.size);
        if (!room) return NULL;
        if (!is_text) buffer_append(out, input.data, input.size);
        if (is_text && text_decode_hex(input, room, input.size, &out->size) != FITS)
            return invalid("it is neither WKT nor WKB in hexadecimal", a);
        named = remove_srid(out);
    }
    if (named && srid && named != srid) return other_srid(named, srid, a);
    return wrap(out, !is_text, named ? named : srid, to, a);
}
