// SPDX-License-Identifier: GPL-2.0
/* The emulator's entry points, which hand each record to the TLB and the models. */
#include "emulator.h"

#include "model.h"
#include "tlb.h"

struct emu {
	struct emu_tlb tlb;
	u32 nr_models;
	struct emu_model models[EMU_MAX_MODELS];
	struct emu_tlb_config tlb_config;
	char *description;
};

#define for_each_model(model, emu) \
	for (struct emu_model *model = (emu)->models; \
	     model < (emu)->models + (emu)->nr_models; model++)

static int create_tlb(struct emu *emu, const char *spec, struct emu_text *error)
{
	emu_print(error, "tlb: ");
	if (emu_tlb_config_parse(&emu->tlb_config, spec, error))
		return -EINVAL;
	emu_text_truncate(error, 0);
	return emu_tlb_init(&emu->tlb, &emu->tlb_config);
}

static int add_model(struct emu *emu, struct emu_slice spec, struct emu_text *error)
{
	struct emu_model *added;
	int err;

	if (emu->nr_models == EMU_MAX_MODELS)
		return emu_refuse(error, "too many models at " EMU_QUOTE "; the limit is %d",
				  EMU_QUOTED(spec), EMU_MAX_MODELS);
	added = &emu->models[emu->nr_models++];
	err = emu_model_init(added, spec, error);
	if (err)
		return err;

	for_each_model(model, emu)
		if (model != added && !strcmp(model->settings.name, added->settings.name))
			return emu_refuse(error, "two models are named '%s'; give one another with name=NAME",
					  added->settings.name);
	return 0;
}

static int create_models(struct emu *emu, const char *specs, struct emu_text *error)
{
	struct emu_slice rest;
	int err;

	emu_print(error, "models: ");
	err = emu_spec_accept(specs, &rest, error);
	if (err)
		return err;
	emu_text_truncate(error, 0);

	while (rest.start && !err)
		err = add_model(emu, emu_slice_cut(&rest, ' '), error);
	return err;
}

static void print_description(struct emu *emu, struct emu_text *text)
{
	emu_print(text, "tlb %s", emu->tlb_config.preset);
	emu_settings_print(&emu->tlb_config.settings, text);
	for_each_model(model, emu) {
		emu_print(text, "\nmodel %s", model->ops->name);
		emu_settings_print(&model->settings, text);
	}
	emu_print(text, "\n");
}

static int create_description(struct emu *emu)
{
	struct emu_text text = { NULL, 0, 0 };

	print_description(emu, &text);
	emu->description = emu_zalloc(text.length + 1);
	if (!emu->description)
		return -ENOMEM;
	text = (struct emu_text){ emu->description, text.length + 1, 0 };
	print_description(emu, &text);
	return 0;
}

int emu_create(struct emu **emu, const char *tlb, const char *models,
	       char *error, size_t error_size)
{
	struct emu_text message = { error, error_size, 0 };
	struct emu *created = emu_zalloc(sizeof(*created));
	int err = created ? 0 : -ENOMEM;

	if (!err)
		err = create_tlb(created, tlb ? tlb : EMU_DEFAULT_TLB, &message);
	if (!err)
		err = create_models(created, models ? models : EMU_DEFAULT_MODELS, &message);
	if (!err)
		err = create_description(created);

	if (err == -ENOMEM) {
		emu_text_truncate(&message, 0);
		emu_print(&message, "not enough memory for the TLB and the models");
	}
	if (err)
		emu_destroy(created);
	*emu = err ? NULL : created;
	return err;
}

void emu_destroy(struct emu *emu)
{
	if (!emu)
		return;
	for_each_model(model, emu)
		emu_model_destroy(model);
	emu_tlb_destroy(&emu->tlb);
	emu_free(emu->description);
	emu_free(emu);
}

enum emu_lookup emu_access(struct emu *emu, const struct emu_miss *miss,
			   struct emu_page *evicted)
{
	return emu_tlb_access(&emu->tlb, miss, evicted);
}

void emu_walk(struct emu *emu, const struct emu_miss *miss)
{
	for_each_model(model, emu)
		model->ops->walk(model, miss);
}

void emu_invalidate(struct emu *emu, const struct emu_invalidation *inval,
		    void (*dropped)(void *context, struct emu_page page),
		    void *context)
{
	emu_tlb_invalidate(&emu->tlb, inval, dropped, context);
	for_each_model(model, emu)
		if (model->ops->invalidate)
			model->ops->invalidate(model, inval);
}

void emu_region(struct emu *emu, const struct emu_region *region)
{
	for_each_model(model, emu)
		if (model->ops->region)
			model->ops->region(model, region);
}

void emu_read(struct emu *emu, u64 now_ns,
	      void (*emit)(void *context, const char *group, const char *name,
			   u64 value),
	      void *context)
{
	for (u32 i = 0; emu_tlb_counter_names[i]; i++)
		emit(context, "tlb", emu_tlb_counter_names[i], emu->tlb.counters[i]);

	for_each_model(model, emu) {
		const char *const *names = model->ops->counters;

		if (model->ops->settle)
			model->ops->settle(model, now_ns);
		for (u32 i = 0; names[i]; i++)
			emit(context, model->settings.name, names[i], model->counters[i]);
	}
}

const char *emu_describe(const struct emu *emu)
{
	return emu->description;
}
