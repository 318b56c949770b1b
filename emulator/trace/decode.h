/* SPDX-License-Identifier: GPL-2.0 */
/* Bytes to events: the inverse of emu_encode(). */
#ifndef TLBTRAP_DECODE_H
#define TLBTRAP_DECODE_H

#include "trace.h"

/* Starts zeroed, except for the first four fields, which the caller sets. */
struct emu_decoder {
	u32 version;
	u32 needs;	/* EMU_NEEDS_*: the rest of a miss's detail is not worked out */
	bool is_nested;	/* every miss must have two halves; otherwise none may */
	bool is_sampled;	/* otherwise there may be no marks */
	struct emu_codec codec;
	/* The last event, and what it points to. */
	struct emu_event event;
	struct emu_miss miss;
	struct emu_nested nested;
	struct emu_invalidation invalidation;
	struct emu_region region;
	struct emu_window window;
	struct emu_mark mark;
	char name[EMU_NAME_MAX];
};

/*
 * Decodes one event, and returns how many bytes it took, or 0 if the bytes are not a valid
 * event. It reads up to EMU_EVENT_MAX bytes whatever they hold, so the caller pads the
 * stream, and checks that the event ended within it.
 */
size_t emu_decode(struct emu_decoder *decoder, const u8 bytes[EMU_EVENT_MAX]);

#endif /* TLBTRAP_DECODE_H */
