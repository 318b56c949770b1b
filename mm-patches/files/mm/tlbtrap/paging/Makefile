# SPDX-License-Identifier: GPL-2.0

obj-y += policy.o stats.o request.o room.o cache.o placement.o
obj-y += next_fit.o extent.o frames.o reservation.o
obj-y += visit.o populate.o lazyfree.o refit.o move.o gather.o scan.o
obj-y += ca.o reserve.o eager.o segment.o ranger.o promote.o
