package perfdata

import "testing"

func TestSimpleperfsFramePointerChainsCanBeRepaired(t *testing.T) {
	const inKernel = 1
	kernel, user := uint64(contextKernel), uint64(contextUser)
	for arch, chain := range map[string]fields{
		"aarch64": counted(kernel, 4, 6, user, 0x0e, 0x1e),
		"x86_64":  counted(kernel, 4, 7, user, 0x0f, 0x1f),
	} {
		_, rows := testFile{
			events:   []testEvent{{sampleType: sampleIP | sampleCallchain}},
			features: map[int]fields{6: sized(arch), 129: nil},
			records:  fields{newRecord(9, inKernel, 4, chain)},
		}.read(t)
		expect(t, arch, chainText(rows[0]), "k=4 k8 =10 20")
	}
}
