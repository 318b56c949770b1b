# The Makefile of a tiny "Linux". It keeps kbuild's interface and its .cmd records, and
# compiles with cat. It notes what it does in $(CONTROL)/journal, and stops half-way through
# an object NAME for as long as $(CONTROL)/hold-NAME exists.
VERSION = 6
PATCHLEVEL = 12
SUBLEVEL = 7

CONTROL := @CONTROL@
$(shell echo "make $(if $(M),M=,$(MAKECMDGOALS))" >>$(CONTROL)/journal)

.NOTPARALLEL:
.PHONY: allnoconfig prepare bzImage modules

OBJECTS := $(patsubst %.c,$(O)/%.o,$(sort $(wildcard mm/*.c mm/tlbtrap/*.c)))
MODULE_SOURCES := $(if $(M),$(sort $(wildcard $(M)/kmod/*.c $(M)/emulator/*/*.c)))

define compile
	@mkdir -p $(@D)
	@echo "  CC      $(@F)"; echo "compile $(@F)" >>$(CONTROL)/journal
	@if grep '#error' $<; then exit 1; fi
	@echo half-written >$@
	@while [ -e $(CONTROL)/hold-$(@F) ]; do echo $$PPID >$(CONTROL)/held; sleep 0.05; done
	@cat $< >$@
	@echo saved >$(@D)/.$(@F).cmd
endef

allnoconfig:
	@{ echo 'CONFIG_CC_VERSION_TEXT="cat 1.0"'; \
	   sed -e '/UNKNOWN/d' -e 's/\(.*\)=n$$/# \1 is not set/' $(KCONFIG_ALLCONFIG); \
	} >$(KCONFIG_CONFIG)

prepare: $(O)/autoconf.h

$(O)/autoconf.h: $(O)/.config
	@cp $< $@

$(O)/%.o: %.c $(O)/autoconf.h
	$(compile)

bzImage: $(OBJECTS)
	@mkdir -p $(O)/arch/x86/boot
	@cat $^ >$(O)/arch/x86/boot/bzImage

ifdef M
$(M)/%.o: $(M)/%.c
	$(compile)

modules: $(MODULE_SOURCES:.c=.o)
	@cat $(M)/Kbuild $^ >$(M)/tlbtrap.ko
	@touch $(M)/tlbtrap_kunit.ko $(M)/Module.symvers
	@printf '%s\n' $(M)/tlbtrap.o $(M)/tlbtrap_kunit.o >$(M)/modules.order
else
modules:
	@touch $(O)/mm/contiguity_kunit.ko
	@echo mm/contiguity_kunit.o >$(O)/modules.order
endif
