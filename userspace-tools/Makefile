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
tool_objects = $(filter-out %.bpf.o,$(call objects,userspace-tools/tools/$(1)/*.c))

LIB_OBJS := $(call objects,userspace-tools/lib/*.c)
MEMORY_OBJS := $(call objects,userspace-tools/common/memory/*.c)
MIGRATION_OBJS := $(call objects,emulator/migration/*.c)
EMULATOR_OBJS := $(filter-out $(MIGRATION_OBJS),$(call objects,emulator/*.c emulator/*/*.c))

# Each folder of tools/ is one program, and so is each C file of the workloads.
BIN := $(O)/bin
TOOLS := $(patsubst tools/%/,$(BIN)/%,$(sort $(dir $(wildcard tools/*/*.c))))
WORKLOADS := $(patsubst ../benchmarks/workloads/%.c,$(BIN)/%,$(wildcard ../benchmarks/workloads/*.c))
PROGRAMS := $(TOOLS) $(WORKLOADS)
WITH_BPF := $(filter %/tlbtrap-faults %/tlbtrap-unmovable,$(TOOLS))
WITH_MODELS := $(filter %/tlbtrap-spec %/tlbtrap-replay,$(TOOLS))

LIBRARY := $(O)/lib/libtlbtrap.a
HEADERS := $(patsubst lib/%,$(O)/include/%,$(wildcard lib/tlbtrap*.h)) \
	   $(patsubst $(UAPI)/%,$(O)/include/%,$(wildcard $(UAPI)/linux/*.h)) \
	   $(patsubst ../%,$(O)/include/%,$(wildcard ../emulator/*.h ../emulator/*/*.h))

.PHONY: all library list
.DELETE_ON_ERROR:
all: library $(PROGRAMS)
library: $(LIBRARY) $(HEADERS)
list:
	@echo $(notdir $(PROGRAMS))

.SECONDEXPANSION:
$(TOOLS): $(BIN)/%: $$(call tool_objects,$$*)
$(WORKLOADS): $(BIN)/%: $(OBJ)/benchmarks/workloads/%.o
$(WITH_MODELS): $(EMULATOR_OBJS)
$(BIN)/tlbtrap-contiguity $(BIN)/tlbtrap-fragment $(BIN)/tlbtrap-unmovable: $(MEMORY_OBJS)
$(BIN)/tlbtrap-migration: $(MIGRATION_OBJS) $(call objects,emulator/lib/lru.c emulator/lib/pool.c)

LINK = $(CC) $(ALL_CFLAGS) -o $@ $(filter %.o,$^) $(LIBRARY) $(LDLIBS)

$(filter-out $(WITH_BPF),$(PROGRAMS)): $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -static

# These take the shared libbpf where it cannot be linked statically: Fedora has no libelf.a, and
# that of elfutils 0.192 lacks some of its own functions. Newer builds of libelf need zstd too.
$(WITH_BPF): $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -static -lbpf -lelf -lz $(filter /%,$(shell $(CC) -print-file-name=libzstd.a)) \
		2>/dev/null || $(LINK) -lbpf

# Each program that holds models is also kept in one piece, to link a --model-file with.
$(WITH_MODELS): $(BIN)/%: | $(O)/lib/%.o
$(WITH_MODELS:$(BIN)/%=$(O)/lib/%.o): $(O)/lib/%.o: $$(call tool_objects,$$*) $(EMULATOR_OBJS)
	@mkdir -p $(@D)
	$(LD) -r -o $@ $^

$(LIBRARY): $(LIB_OBJS)
	@mkdir -p $(@D) && rm -f $@
	$(AR) rcsD $@ $^

$(OBJ)/%.o: ../%.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<

# Each probes.c includes its compiled BPF programs. libbpf reads the maps' types from what -g adds.
TOOL_OBJ := $(OBJ)/userspace-tools/tools
$(TOOL_OBJ)/tlbtrap-faults/probes.o: $(TOOL_OBJ)/tlbtrap-faults/faults.bpf.o
$(TOOL_OBJ)/tlbtrap-unmovable/probes.o: $(TOOL_OBJ)/tlbtrap-unmovable/unmovable.bpf.o
$(TOOL_OBJ)/%/probes.o: CPPFLAGS += -Wa,-I$(@D)
$(TOOL_OBJ)/%.bpf.o: tools/%.bpf.c
	@mkdir -p $(@D)
	clang -target bpf -D__TARGET_ARCH_x86 -idirafter /usr/include/x86_64-linux-gnu \
		-O2 -g -Wall -MMD -MP -c -o $@ $<

$(O)/include/linux/%.h: $(UAPI)/linux/%.h
	install -D -m 644 $< $@

$(O)/include/emulator/%.h: ../emulator/%.h
	install -D -m 644 $< $@

$(O)/include/%.h: lib/%.h
	install -D -m 644 $< $@

-include $(wildcard $(OBJ)/*/*.d $(OBJ)/*/*/*.d $(OBJ)/*/*/*/*.d)
