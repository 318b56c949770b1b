# SPDX-License-Identifier: GPL-2.0

# page_alloc_at.c is compiled as part of mm/page_alloc.c.
obj-$(CONFIG_TLBTRAP_POISON) += marker.o flush.o probe.o arm.o events.o tasks.o pin.o attach.o \
				split.o visibility.o cover.o
obj-$(CONFIG_TLBTRAP_CONTIGUITY) += contiguity_map.o
obj-$(CONFIG_TLBTRAP_PAGING) += paging/
obj-$(CONFIG_TLBTRAP_ORDERED_TABLES) += tables/
obj-$(CONFIG_TLBTRAP_CONTIGUITAS) += contiguitas/
obj-$(CONFIG_TLBTRAP_KUNIT_TEST) += contiguity_kunit.o
