#pragma once

#include "glue.h"

// fl_live decides when FFmpeg stops waiting for a live source.
typedef struct {
	_Atomic int64_t deadline; // by av_gettime_relative, or 0 for none
	char *redirect;           // where an RTSP server sent it
} fl_live;

// Opens url, or *format's own reader, and stops short of following a redirect.
int fl_live_open(fl_live *live, AVFormatContext **format, const char *url, const AVInputFormat *kind, AVDictionary **options);
// Is told of every message in the log, as only there can a redirect be seen in time.
void fl_live_logged(void *source);
void fl_live_stop_in(fl_live *live, int64_t microseconds);

// Reads through the Go value of a cgo.Handle.
AVIOContext *fl_reader_open(uintptr_t handle, int seekable);

// Loads libavdevice, and returns its V4L2 input or NULL.
const AVInputFormat *fl_v4l2(void);

// Moves a packet's data into memory of its own.
int fl_packet_detach(AVPacket *packet);
