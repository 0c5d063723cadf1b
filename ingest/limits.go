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
