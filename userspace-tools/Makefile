# SPDX-License-Identifier: GPL-2.0
#
# The C library and every program. `tlbtrap build` runs this on a
# snapshot of the sources; by hand: make -C userspace-tools O=/tmp/tools
# Paths are relative, so that the checkout's own path may hold spaces.

ifndef O
$(error set O to the output folder, or run `tlbtrap build`)
endif

OBJ := $(O)/obj
UAPI := ../mm-patches/files/include/uapi

CFLAGS ?= -O2 -g
ALL_CFLAGS := -std=gnu11 -Wall -Wextra -pthread $(CFLAGS)
CPPFLAGS := -D_GNU_SOURCE -Ilib -iquote ../emulator -iquote ../emulator/lib -I$(UAPI) -MMD -MP
LDLIBS := -lm

# Objects are named after their source's path from the top of the checkout.
objects = $(patsubst ../%.c,$(OBJ)/%.o,$(wildcard $(addprefix ../,$(1))))
programs = $(patsubst %.o,$(O)/bin/%,$(notdir $(1)))

LIB_OBJS := $(call objects,userspace-tools/lib/*.c)
CMD_OBJS := $(call objects,userspace-tools/cmd/*.c)
MEASURE_OBJS := $(call objects,userspace-tools/measure/*.c)
MEMORY_OBJS := $(call objects,userspace-tools/memory/*.c)
CONTIGUITY_OBJS := $(call objects,userspace-tools/contiguity/*.c)
FRAGMENT_OBJS := $(call objects,userspace-tools/fragment/*.c)
REPLAY_OBJS := $(call objects,userspace-tools/replay/*.c)
AGENT_OBJS := $(call objects,userspace-tools/agent/*.c)
EMULATOR_OBJS := $(filter-out $(OBJ)/emulator/migration/%,$(call objects,emulator/*.c emulator/*/*.c))
MIGRATION_OBJS := $(call objects,emulator/migration/*.c emulator/lib/lru.c emulator/lib/pool.c)
FAULTS_OBJS := $(filter-out %.bpf.o,$(call objects,userspace-tools/bpf/*.c))
UNMOVABLE_OBJS := $(filter-out %.bpf.o,$(call objects,userspace-tools/unmovable/*.c))
WORKLOAD_OBJS := $(call objects,benchmarks/workloads/*.c)

LIBRARY := $(O)/lib/libtlbtrap.a
COMMANDS := $(call programs,$(CMD_OBJS))
WORKLOADS := $(call programs,$(WORKLOAD_OBJS))
REPLAY := $(O)/bin/tlbtrap-replay
AGENT := $(if $(AGENT_OBJS),$(O)/bin/tlbtrap-agent)
FAULTS := $(if $(FAULTS_OBJS),$(O)/bin/tlbtrap-faults)
UNMOVABLE := $(if $(UNMOVABLE_OBJS),$(O)/bin/tlbtrap-unmovable)
PROGRAMS := $(COMMANDS) $(WORKLOADS) $(REPLAY) $(AGENT) $(FAULTS) $(UNMOVABLE)
# Each of the two programs that hold models, in one piece, to link a --model-file with.
HOSTS := $(patsubst $(O)/bin/%,$(O)/lib/%.o,$(filter %/tlbtrap-spec,$(COMMANDS)) $(REPLAY))
HEADERS := $(patsubst lib/%,$(O)/include/%,$(wildcard lib/tlbtrap*.h)) \
	   $(patsubst $(UAPI)/%,$(O)/include/%,$(wildcard $(UAPI)/linux/*.h)) \
	   $(patsubst ../%,$(O)/include/%,$(wildcard ../emulator/*.h ../emulator/*/*.h))

.PHONY: all library list
.DELETE_ON_ERROR:
all: library $(PROGRAMS)
library: $(LIBRARY) $(HEADERS)
list:
	@echo $(notdir $(PROGRAMS))

$(COMMANDS): $(O)/bin/%: $(OBJ)/userspace-tools/cmd/%.o
$(WORKLOADS): $(O)/bin/%: $(OBJ)/benchmarks/workloads/%.o
$(REPLAY): $(REPLAY_OBJS) $(EMULATOR_OBJS)
$(AGENT): $(AGENT_OBJS)
$(FAULTS): $(FAULTS_OBJS)
$(UNMOVABLE): $(UNMOVABLE_OBJS) $(MEMORY_OBJS)
$(O)/bin/tlbtrap-measure: $(MEASURE_OBJS)
$(O)/bin/tlbtrap-contiguity: $(CONTIGUITY_OBJS) $(MEMORY_OBJS)
$(O)/bin/tlbtrap-fragment: $(FRAGMENT_OBJS) $(MEMORY_OBJS)
$(O)/bin/tlbtrap-migration: $(MIGRATION_OBJS)
$(O)/bin/tlbtrap-spec: $(EMULATOR_OBJS)

LINK = $(CC) $(ALL_CFLAGS) -o $@ $(filter %.o,$^) $(LIBRARY) $(LDLIBS)

$(COMMANDS) $(WORKLOADS) $(REPLAY) $(AGENT): $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -static

# These take the shared libbpf where it cannot be linked statically: Fedora has no libelf.a, and
# that of elfutils 0.192 lacks some of its own functions. Newer builds of libelf need zstd too.
$(FAULTS) $(UNMOVABLE): $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -static -lbpf -lelf -lz $(filter /%,$(shell $(CC) -print-file-name=libzstd.a)) \
		2>/dev/null || $(LINK) -lbpf

$(HOSTS:$(O)/lib/%.o=$(O)/bin/%): $(O)/bin/%: | $(O)/lib/%.o
$(O)/lib/tlbtrap-spec.o: $(OBJ)/userspace-tools/cmd/tlbtrap-spec.o
$(O)/lib/tlbtrap-replay.o: $(REPLAY_OBJS)
$(HOSTS): $(EMULATOR_OBJS)
	@mkdir -p $(@D)
	$(LD) -r -o $@ $^

$(LIBRARY): $(LIB_OBJS)
	@mkdir -p $(@D) && rm -f $@
	$(AR) rcsD $@ $^

$(OBJ)/%.o: ../%.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<

# Each probes.c includes its compiled BPF programs. libbpf reads the maps' types from what -g adds.
TOOL_OBJ := $(OBJ)/userspace-tools
$(TOOL_OBJ)/bpf/probes.o: $(TOOL_OBJ)/bpf/faults.bpf.o
$(TOOL_OBJ)/unmovable/probes.o: $(TOOL_OBJ)/unmovable/unmovable.bpf.o
$(TOOL_OBJ)/%/probes.o: CPPFLAGS += -Wa,-I$(@D)
$(TOOL_OBJ)/%.bpf.o: %.bpf.c
	@mkdir -p $(@D)
	clang -target bpf -D__TARGET_ARCH_x86 -idirafter /usr/include/x86_64-linux-gnu \
		-O2 -g -Wall -MMD -MP -c -o $@ $<

$(O)/include/linux/%.h: $(UAPI)/linux/%.h
	install -D -m 644 $< $@

$(O)/include/emulator/%.h: ../emulator/%.h
	install -D -m 644 $< $@

$(O)/include/%.h: lib/%.h
	install -D -m 644 $< $@

-include $(wildcard $(OBJ)/*/*.d $(OBJ)/*/*/*.d)
