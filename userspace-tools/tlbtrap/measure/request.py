"""Makes the request for a run: its options, checked and spelt out, and the user's own models."""

import argparse
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from tlbtrap.build.model_files import ModelFiles, read_model_files
from tlbtrap.measure import specs
from tlbtrap.measure.fragmentation import Fragmentation
from tlbtrap.options.run import RunOptions, SpeltOutOptions
from tlbtrap.terminal import ui
from tlbtrap.vm import VmOptions

HOST_FRAMES = Path("/proc/host_frames")


@dataclass(frozen=True, kw_only=True)
class Request(SpeltOutOptions):
    thp: str = field()
    model_files: ModelFiles = ()

    @classmethod
    def resolve(
        cls, options: RunOptions, model_paths: Sequence[Path] = (), *, nested: bool = False
    ) -> Self:
        options, files = options.with_defaults(), read_model_files(model_paths)
        spelt_out = specs.spell_out(options, files, nested=nested)
        return cls(**Fragmentation.spell_out(spelt_out).values(), model_files=files)

    @classmethod
    def from_args(cls, args: argparse.Namespace, vm_options: VmOptions | None = None) -> Self:
        """Returns the request for a run in the VM or, without `vm_options`, on this machine."""
        nested = _has_two_dimensions(vm_options)
        return cls.resolve(RunOptions.from_args(args), args.model_files, nested=nested)

    def with_ordered_tables(self) -> Self:
        """Turn on ordered page tables if a model is ASAP, which can prefetch only from those."""
        if self.ordered_tables or not specs.need_ordered_tables(self.models):
            return self
        ui.say("Turning on --ordered-tables for ASAP; this can change the other models' contiguity")
        return replace(self, ordered_tables=True)


def with_ordered_host(request: Request, options: VmOptions) -> VmOptions:
    """Turn on the host's ordered page tables for ASAP, which prefetches from host addresses."""
    host = options.host
    if not host or host.shadow or host.ordered_tables:
        return options
    if not specs.need_ordered_tables(request.models):
        return options
    ui.say("Turning on --host-ordered-tables for ASAP")
    return replace(options, host=replace(host, ordered_tables=True))


def _has_two_dimensions(vm_options: VmOptions | None) -> bool:
    if vm_options:
        return bool(vm_options.host and vm_options.host.disclose)
    # The file opens only if the host discloses its frames to this guest.
    with suppress(OSError), HOST_FRAMES.open("rb"):
        return True
    return False
