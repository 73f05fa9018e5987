// Frames to tensors: a thread for each pixel of each tensor. Neighbours along x write neighbouring values.
// These structs are those of launch.go, where their fields are described. Every field has four bytes.

typedef struct { int start, length, stored, flip; } Axis;
typedef struct { int block, offset, stride, shift_x, shift_y; } Plane;
typedef struct { float weights[3], offset, low, high; } Channel;
typedef struct {
    int block, width, height, element_size;
    int steps_x[2], steps_y[2], step_channel;
    int transpose, depth;
    Axis along, across;
    Plane planes[3];
    Channel channels[3];
    float pad[3];
} Job;

typedef struct { int first, second; float fraction; } Tap;

// tap_at is axis.at in whole numbers, since a float cannot place a pixel finely enough in a large frame.
FUNCTION Tap tap_at(GLOBAL const Axis *axis, int place) {
    uint halves = 2 * (place - axis->start) + 1, length = axis->length, stored = axis->stored;
    if (axis->flip) halves = 2 * length - halves;
    uint centre = halves * stored > length ? halves * stored - length : 0;
    uint whole = centre / (2 * length);
    Tap tap;
    tap.first = whole;
    tap.second = whole + 1 < stored ? whole + 1 : whole;
    tap.fraction = (float)(centre - whole * 2 * length) / (float)(2 * length);
    return tap;
}

FUNCTION float sample_at(GLOBAL const uchar *row, int x, int depth) {
    return depth > 8 ? (float)((GLOBAL const ushort *)row)[x] : (float)row[x];
}

FUNCTION float between(float a, float b, float fraction) { return a + (b - a) * fraction; }

// Each pixel has the chroma of the block that it lies in.
FUNCTION float bilinear(GLOBAL const uchar *block, GLOBAL const Plane *plane, int depth, Tap x, Tap y) {
    GLOBAL const uchar *top = block + plane->offset + (y.first >> plane->shift_y) * plane->stride;
    GLOBAL const uchar *bottom = block + plane->offset + (y.second >> plane->shift_y) * plane->stride;
    int left = x.first >> plane->shift_x, right = x.second >> plane->shift_x;
    return between(between(sample_at(top, left, depth), sample_at(top, right, depth), x.fraction),
                   between(sample_at(bottom, left, depth), sample_at(bottom, right, depth), x.fraction), y.fraction);
}

FUNCTION int inside(GLOBAL const Axis *axis, int place) { return place >= axis->start && place < axis->start + axis->length; }

FUNCTION float held(float value, float low, float high) { return value < low ? low : value > high ? high : value; }

KERNEL void frames_to_tensors(GLOBAL const uchar *jobs, int count, BLOCKS(blocks)) {
    int x = INDEX_X, y = INDEX_Y;
    if (INDEX_Z >= count) return;
    GLOBAL const Job *job = (GLOBAL const Job *)jobs + INDEX_Z;
    if (x >= job->width || y >= job->height) return;

    int along = job->transpose ? y : x, across = job->transpose ? x : y;
    int shown = inside(&job->along, along) && inside(&job->across, across);
    float luma = 0.0f, u = 0.0f, v = 0.0f;
    if (shown) {
        Tap column = tap_at(&job->along, along), row = tap_at(&job->across, across);
        luma = bilinear(BLOCK(blocks, job->planes[0].block), &job->planes[0], job->depth, column, row);
        u = bilinear(BLOCK(blocks, job->planes[1].block), &job->planes[1], job->depth, column, row);
        v = bilinear(BLOCK(blocks, job->planes[2].block), &job->planes[2], job->depth, column, row);
    }

    GLOBAL uchar *tensor = BLOCK(blocks, job->block);
    int at = (x & 1) * job->steps_x[0] + (x >> 1) * job->steps_x[1] + (y & 1) * job->steps_y[0] + (y >> 1) * job->steps_y[1];
    for (int c = 0; c < 3; c++, at += job->step_channel) {
        GLOBAL const Channel *channel = &job->channels[c];
        float mixed = channel->offset + channel->weights[0] * luma + channel->weights[1] * u + channel->weights[2] * v;
        float value = shown ? held(mixed, channel->low, channel->high) : job->pad[c];
        if (job->element_size == 4) {
            ((GLOBAL float *)tensor)[at] = value;
        } else if (job->element_size == 2) {
            STORE_HALF(tensor, at, value);
        } else {
            tensor[at] = (uchar)(held(value, 0.0f, 255.0f) + 0.5f);
        }
    }
}
