package buffer

import (
	"cmp"
	"strings"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/samples"
)

// header is a buffer record or, in part, an info record.
type header struct {
	arch, series string
	// event is the event of samples that name none.
	event samples.Event
	info
}

// info is what a writer may learn only as it goes.
type info struct {
	version                  int64
	walkedBy                 walker
	clock                    string
	wallOffset               maybe[int64]
	host                     codeindex.Host
	lostSamples, lostRecords int64
	hasJITCode, finished     bool
	duration                 int64
}

// walker says who walked the chains.
type walker uint8

const (
	unknownWalker walker = iota
	walkedByKernel
	walkedByVM
)

// update takes over what later gives.
func (i *info) update(later info) {
	*i = info{
		version:    max(later.version, i.version),
		walkedBy:   cmp.Or(later.walkedBy, i.walkedBy),
		clock:      cmp.Or(later.clock, i.clock),
		wallOffset: cmp.Or(later.wallOffset, i.wallOffset),
		host: codeindex.Host{
			Name:          cmp.Or(later.host.Name, i.host.Name),
			KernelRelease: cmp.Or(later.host.KernelRelease, i.host.KernelRelease),
			RecordedAt:    cmp.Or(later.host.RecordedAt, i.host.RecordedAt),
			LastTime:      cmp.Or(later.host.LastTime, i.host.LastTime),
		},
		lostSamples: cmp.Or(later.lostSamples, i.lostSamples),
		lostRecords: cmp.Or(later.lostRecords, i.lostRecords),
		hasJITCode:  later.hasJITCode || i.hasJITCode,
		finished:    later.finished || i.finished,
		duration:    cmp.Or(later.duration, i.duration),
	}
}

// unknownArch is the arch of an input that does not say.
const unknownArch = "unknown"

func parseArch(name string) samples.Arch {
	switch strings.ToLower(name) {
	case "x86_64", "x86-64", "amd64", "x64":
		return samples.AMD64
	case "arm64", "aarch64":
		return samples.ARM64
	case unknownArch:
		return ""
	}
	return samples.Arch(name)
}

var defaultEvent = samples.Event{Name: "events", Unit: "count", Period: 1}

func bufferTable() *table[header] {
	return newTable("buffer", header{event: defaultEvent}, append([]field[header]{
		required("version", integer[int64](), func(h *header) *int64 { return &h.version }),
		optional("arch", text(), func(h *header) *string { return &h.arch }),
		optional("event", text(), func(h *header) *string { return &h.event.Name }),
		optional("unit", text(), func(h *header) *string { return &h.event.Unit }),
		optional("period", count(), func(h *header) *int64 { return &h.event.Period }),
		sinceVersion2(optional("series", text(), func(h *header) *string { return &h.series })),
	}, infoFields()...)...)
}

func infoTable() *table[header] {
	version := sinceVersion2(optional("version", integer[int64](), func(h *header) *int64 { return &h.version }))
	return newTable("info", header{}, append(infoFields(), version)...)
}

func infoFields() []field[header] {
	return []field[header]{
		optional("clock", text(), func(h *header) *string { return &h.clock }),
		optional("wall_offset", maybeOf(integer[int64]()), func(h *header) *maybe[int64] { return &h.wallOffset }),
		optional("host", text(), func(h *header) *string { return &h.host.Name }),
		optional("kernel_release", text(), func(h *header) *string { return &h.host.KernelRelease }),
		optional("recorded_until", integer[int64](), func(h *header) *int64 { return &h.host.RecordedAt }),
		optional("lost_samples", count(), func(h *header) *int64 { return &h.lostSamples }),
		optional("lost_records", count(), func(h *header) *int64 { return &h.lostRecords }),
		optional("has_jit_code", boolean(), func(h *header) *bool { return &h.hasJITCode }),
		sinceVersion2(optional("walked_by", oneOf[walker]("", "kernel", "vm"), func(h *header) *walker { return &h.walkedBy })),
		sinceVersion2(optional("last_time", integer[int64](), func(h *header) *int64 { return &h.host.LastTime })),
		sinceVersion2(optional("finished", boolean(), func(h *header) *bool { return &h.finished })),
		sinceVersion2(optional("duration", count(), func(h *header) *int64 { return &h.duration })),
	}
}
