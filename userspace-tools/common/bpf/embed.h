/* SPDX-License-Identifier: GPL-2.0 */
/* A tool's compiled BPF programs are part of it, so that it is a single file. */
#ifndef TLBTRAP_EMBED_H
#define TLBTRAP_EMBED_H

extern const char programs_start[];
extern const unsigned int programs_size;

#define PROGRAMS_FROM(file)				\
	".pushsection .rodata\n"			\
	".balign 8\n"					\
	"programs_start: .incbin \"" file "\"\n"	\
	"programs_size: .long . - programs_start\n"	\
	".popsection"

#endif /* TLBTRAP_EMBED_H */
