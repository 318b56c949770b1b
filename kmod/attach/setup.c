// SPDX-License-Identifier: GPL-2.0
/* Checks what the system call asks for, and spells it out. */
#include <linux/slab.h>

#include "engines.h"
#include "low_pfn.h"
#include "nested/host_map.h"
#include "setup.h"
#include "trap/trap.h"

static const char *const engine_names[] = TLBTRAP_ENGINE_NAMES;

static void release(struct kref *refs)
{
	struct setup *setup = container_of(refs, struct setup, refs);

	emu_keys_free(&setup->keys);
	kfree(setup->text);
	kfree(setup->emu.sample);
	kfree(setup->emu.models);
	kfree(setup->emu.tlb);
	kfree(setup);
}

void setup_put(struct setup *setup)
{
	kref_put(&setup->refs, release);
}

static int check(struct tlbtrap_request *request, bool *tlb_probed)
{
	const char *obstacle = NULL;

	if (request->engine >= ARRAY_SIZE(engine_names))
		return tlbtrap_refuse(request, -EINVAL, "unknown engine %u", request->engine);
	if (request->engine == TLBTRAP_ENGINE_HARDWARE)
		obstacle = hardware_obstacle(tlb_probed);
	if (IS_ERR(obstacle))
		return PTR_ERR(obstacle);
	if (obstacle)
		return tlbtrap_refuse(request, -EOPNOTSUPP,
				      "the hardware engine cannot work here: %s", obstacle);

	if ((request->flags & TLBTRAP_OFFER_CODE) && !IS_ENABLED(CONFIG_UPROBES))
		return tlbtrap_refuse(request, -EOPNOTSUPP,
				      "starting at a symbol needs a kernel with CONFIG_UPROBE_EVENTS");
	if ((request->flags & TLBTRAP_OFFER_CODE) &&
	    (request->flags & (TLBTRAP_ASLEEP | TLBTRAP_PERSIST | TLBTRAP_BY_NAME)) != TLBTRAP_ASLEEP)
		return tlbtrap_refuse(request, -EINVAL,
				      "offering code needs TLBTRAP_ASLEEP, and a descriptor that lasts");

	if (!(request->flags & TLBTRAP_RECORD))
		return 0;
	if (request->flags & (TLBTRAP_PERSIST | TLBTRAP_BY_NAME))
		return tlbtrap_refuse(request, -EINVAL,
				      "a recording cannot outlast the descriptor that it is read from");
	if (request->mm == current->mm)
		return tlbtrap_refuse(request, -EINVAL,
				      "a process cannot record itself: it would wait for its own reader");
	return 0;
}

/* The config's "dimensions" line. Only a KVM guest needs it: elsewhere there is one dimension. */
static const char *guest_line(const struct setup *setup)
{
	if (setup->emu.nested)
		return "dimensions 2\n";
	return kvm_para_available() ? "dimensions 1\n" : "";
}

/* The config's "probe" line, which shows whether a result's walks are those of a real TLB. */
static const char *probe_line(const struct setup *setup, bool tlb_probed)
{
	if (setup->engine != TLBTRAP_ENGINE_HARDWARE)
		return "";
	return tlb_probed ? "probe passed\n" : "probe skipped\n";
}

static int describe(struct setup *setup, struct emu *emu, bool tlb_probed)
{
	setup->text = kasprintf(GFP_KERNEL, "engine %s\nthreads %s\nmarker %s\nchildren %s\n%s%s%s",
				engine_names[setup->engine],
				setup->flags & TLBTRAP_PRIVATE_TLBS ? "private" : "shared",
				marker_name(),
				setup->flags & TLBTRAP_CHILDREN ? "followed" : "untrapped",
				guest_line(setup), probe_line(setup, tlb_probed),
				emu_describe(emu));
	return setup->text ? emu_keys_init(&setup->keys, emu, setup->emu.sample) : -ENOMEM;
}

/* Takes the TLB's and the models' descriptions out of @request. */
struct setup *setup_create(struct tlbtrap_request *request)
{
	bool tlb_probed = false;
	int err = check(request, &tlb_probed);
	struct setup *setup;
	struct emu *emu;

	if (err)
		return ERR_PTR(err);
	setup = kzalloc(sizeof(*setup), GFP_KERNEL);
	if (!setup)
		return ERR_PTR(-ENOMEM);

	kref_init(&setup->refs);
	setup->flags = request->flags;
	setup->engine = request->engine;
	setup->emu.tlb = no_free_ptr(request->tlb);
	setup->emu.models = no_free_ptr(request->models);
	setup->emu.sample = no_free_ptr(request->sample);
	setup->stop_after = request->stop_after;
	setup->emu.resident = emu_resident_of(request->engine);

	guard(low_pfn)();

	err = host_map_open();
	setup->emu.nested = !err;
	if (err != -ENOMEM)
		err = emu_create(&emu, &setup->emu, request->error, sizeof(request->error));
	if (!err) {
		err = describe(setup, emu, tlb_probed);
		emu_destroy(emu);
	}
	if (err) {
		setup_put(setup);
		return ERR_PTR(err);
	}
	return setup;
}
