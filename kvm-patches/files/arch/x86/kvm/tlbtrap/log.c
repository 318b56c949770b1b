// SPDX-License-Identifier: GPL-2.0
/*
 * Tells a guest which blocks of its nested page table have changed, so that it can cache
 * the rest. A change may come from reclaim, where guest memory cannot be written. So it
 * is noted here, and copied to the guest by the next vCPU that is about to run.
 */
#include "internal.h"
#include "smm.h"
#include "x86.h"

static struct kvm_disclosure *create(struct kvm *kvm)
{
	struct kvm_disclosure *disclosure = kzalloc(sizeof(*disclosure), GFP_KERNEL_ACCOUNT);

	if (!disclosure)
		return NULL;
	mutex_init(&disclosure->publishing);
	spin_lock_init(&disclosure->lock);
	if (cmpxchg_release(&kvm->arch.disclosure, NULL, disclosure))
		kfree(disclosure);
	return kvm_disclosure(kvm);
}

/* Makes the guest find that the log has lapped it, so that it forgets all that it has cached. */
static void overflow(struct kvm_disclosure *disclosure)
{
	guard(spinlock)(&disclosure->lock);

	WRITE_ONCE(disclosure->generation, disclosure->generation + KVM_FRAMES_LOG_SIZE + 1);
	disclosure->losses++;
	disclosure->copied = disclosure->generation;
	disclosure->fetched = disclosure->generation;
}

int disclosure_switch(struct kvm *kvm, bool on)
{
	struct kvm_disclosure *disclosure = kvm_disclosure(kvm);

	if (!disclosure && !on)
		return 0;
	disclosure = disclosure ?: create(kvm);
	if (!disclosure)
		return -ENOMEM;

	guard(mutex)(&disclosure->publishing);

	if (disclosure->enabled != on) {
		WRITE_ONCE(disclosure->enabled, on);
		overflow(disclosure);
		kvm_make_all_cpus_request(kvm, KVM_REQ_OUTSIDE_GUEST_MODE);
	}
	return 0;
}

void __kvm_frames_changed(struct kvm_disclosure *disclosure, gfn_t gfn, u64 old_spte,
			  u64 new_spte, int level)
{
	bool was_present = is_shadow_present_pte(old_spte);
	u64 change = ALIGN_DOWN(gfn, KVM_FRAMES_BLOCK_PAGES), last, acted_on;

	if (was_present == is_shadow_present_pte(new_spte) &&
	    (!was_present || (spte_to_pfn(old_spte) == spte_to_pfn(new_spte) &&
			      is_last_spte(old_spte, level) == is_last_spte(new_spte, level))))
		return;
	/* A table above a block's own matters only through the entries below it. */
	if (level > PG_LEVEL_2M && !is_last_spte(was_present ? old_spte : new_spte, level))
		return;
	change |= (was_present ? KVM_FRAMES_LOST : 0) |
		  (level > PG_LEVEL_2M ? KVM_FRAMES_GIGABYTE : 0);

	guard(spinlock)(&disclosure->lock);

	last = disclosure->changes[(disclosure->generation - 1) % KVM_FRAMES_LOG_SIZE];
	/* Log a repeated change only if the guest may have acted on the previous entry. */
	acted_on = was_present ? disclosure->copied : disclosure->fetched;
	if (!READ_ONCE(disclosure->enabled) || (last == change && disclosure->generation != acted_on))
		return;
	disclosure->losses += was_present;
	disclosure->changes[disclosure->generation % KVM_FRAMES_LOG_SIZE] = change;
	WRITE_ONCE(disclosure->generation, disclosure->generation + 1);
}

/* Call this before reading the nested table for the guest. */
void disclosure_fetching(struct kvm *kvm)
{
	struct kvm_disclosure *disclosure = kvm_disclosure(kvm);

	guard(spinlock)(&disclosure->lock);

	disclosure->fetched = disclosure->generation;
}

static int put_word(struct kvm *kvm, gpa_t gpa, u64 word)
{
	return kvm_write_guest(kvm, gpa, &word, sizeof(word));
}

#define LOG_FIELD(disclosure, field)	((disclosure)->page + offsetof(struct kvm_frames_log, field))

/* x86 keeps these stores in order. A guest that reads a torn generation finds itself lapped. */
static int write_log(struct kvm *kvm, struct kvm_disclosure *disclosure, u64 generation)
{
	u64 cookie;
	int err = kvm_read_guest(kvm, LOG_FIELD(disclosure, cookie), &cookie, sizeof(cookie));

	if (err || cookie != disclosure->cookie)
		return -EFAULT;
	return put_word(kvm, LOG_FIELD(disclosure, begun), generation) ?:
	       put_word(kvm, LOG_FIELD(disclosure, losses), disclosure->outgoing_losses) ?:
	       kvm_write_guest(kvm, LOG_FIELD(disclosure, changes), disclosure->outgoing,
			       sizeof(disclosure->outgoing)) ?:
	       put_word(kvm, LOG_FIELD(disclosure, generation), generation);
}

static u64 copy_changes(struct kvm_disclosure *disclosure)
{
	u64 count;

	guard(spinlock)(&disclosure->lock);

	count = min_t(u64, disclosure->generation - disclosure->published, KVM_FRAMES_LOG_SIZE);
	for (u64 n = disclosure->generation - count; n != disclosure->generation; n++)
		disclosure->outgoing[n % KVM_FRAMES_LOG_SIZE] =
			disclosure->changes[n % KVM_FRAMES_LOG_SIZE];
	disclosure->outgoing_losses = disclosure->losses;
	disclosure->copied = disclosure->generation;
	return disclosure->copied;
}

/* The machine has been reset, and its next kernel has other uses for the page. */
static bool is_rebooting(struct kvm_vcpu *vcpu)
{
	return kvm_vcpu_is_reset_bsp(vcpu) && !is_guest_mode(vcpu) && !is_smm(vcpu) && !is_paging(vcpu);
}

void __kvm_frames_publish(struct kvm_vcpu *vcpu, struct kvm_disclosure *disclosure)
{
	u64 generation;

	if (!READ_ONCE(disclosure->page))
		return;
	/* Pairs with the release below: a vCPU that passes finds the guest's log written. */
	if (READ_ONCE(disclosure->generation) == smp_load_acquire(&disclosure->published) &&
	    !is_rebooting(vcpu))
		return;

	guard(mutex)(&disclosure->publishing);

	generation = copy_changes(disclosure);
	if (disclosure->page && (is_rebooting(vcpu) || write_log(vcpu->kvm, disclosure, generation)))
		WRITE_ONCE(disclosure->page, 0);
	/* Pairs with the acquire above. */
	smp_store_release(&disclosure->published, generation);
}

long disclosure_share(struct kvm *kvm, gpa_t page, u64 cookie)
{
	struct kvm_disclosure *disclosure = kvm_disclosure(kvm);
	u64 generation;

	if (!PAGE_ALIGNED(page) || (page && !cookie))
		return -KVM_EINVAL;

	guard(mutex)(&disclosure->publishing);

	WRITE_ONCE(disclosure->page, page);
	disclosure->cookie = cookie;
	overflow(disclosure);
	generation = copy_changes(disclosure);
	if (page && write_log(kvm, disclosure, generation)) {
		WRITE_ONCE(disclosure->page, 0);
		return -KVM_EFAULT;
	}
	/* Pairs with __kvm_frames_publish(). */
	smp_store_release(&disclosure->published, generation);
	return 0;
}
