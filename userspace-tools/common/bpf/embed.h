/* SPDX-License-Identifier: GPL-2.0 */
/* Embeds a tool's compiled BPF programs in its executable, so that the tool is a single file. */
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
