// Package framestate says, for any address in machine code, where the return address and the
// caller's registers are, and what the frame pointer holds. It is pure: bytes and addresses go in,
// facts come out. Package codeindex feeds it binaries and JIT code, and package fixups walks and
// repairs stacks with the answers.
//
// A [State] comes from call frame information ([Table]), from a function's instructions
// ([Analyze]), or from both. Call frame information alone is enough to unwind compiled C, C++ and
// Rust. Only the instructions tell whether fp points at a frame record while the CFA is based on
// sp, and whom a function calls.
//
// Addresses are in whatever space the caller chooses, usually the ELF file's, and must all be in
// the same one. Both x86-64 and arm64 are understood on any host. A wrong answer is worse than
// none, so what cannot be shown is unknown. Everything is safe for concurrent use.
package framestate
