/* SPDX-License-Identifier: GPL-2.0 */
/* Declares a map, in the BPF programs of any tool. */
#ifndef TLBTRAP_DECLARE_MAP_H
#define TLBTRAP_DECLARE_MAP_H

#define MAP(kind, key_type, value_type, entries)	\
	struct {					\
		__uint(type, kind);			\
		__type(key, key_type);			\
		__type(value, value_type);		\
		__uint(max_entries, entries);		\
	}

#endif /* TLBTRAP_DECLARE_MAP_H */
