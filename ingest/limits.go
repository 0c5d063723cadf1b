package ingest

// Input past these limits is refused. They lie far above real use, and keep a damaged or hostile
// file from taking all memory.
const (
	// MaxStackDepth is the most addresses in one sample's chain.
	MaxStackDepth = 1 << 16
	// MaxLineBytes is the longest line of a text input.
	MaxLineBytes = 64 << 20
	// MaxStringBytes is the longest name, path or label.
	MaxStringBytes = 1 << 20
)

// MaxDecompressedBytes returns the most that compressed data of the given size may expand to:
// a thousand times as much, and 256 MiB.
func MaxDecompressedBytes(compressed int64) int64 { return 256<<20 + 1000*compressed }
