// A program whose call graph is known (see graph.txt), half in Go and half in C. Go calls checksums
// and records in C, and records calls back into Go for build and label.
//
// usage: cgo CPU_SECONDS
package main

/*
#cgo framepointers CFLAGS: -fno-omit-frame-pointer
#include <time.h>
#define FUNCTION static __attribute__((noipa, unused))

unsigned build(unsigned), label(unsigned);

FUNCTION unsigned mix(unsigned x) { return (x ^ x >> 15) * 2654435761u; }

FUNCTION unsigned rotate(unsigned x) { return x << 7 | x >> 25; }

FUNCTION unsigned checksums(unsigned x) {
  for (int i = 0; i < 800; i++) x += rotate(mix(x + i));
  return x;
}

FUNCTION unsigned records(unsigned x) {
  for (int i = 0; i < 8; i++) x += build(x) + label(x);
  return x;
}
*/
import "C"

import (
	"fmt"
	"os"
	"slices"
	"strconv"
)

//go:noinline
func clamp(x uint32) uint32 { return x % 1000 }

//go:noinline
func square(x uint32) uint32 { return x * x }

//go:noinline
func area(x uint32) uint32 { return square(x) + square(x+1) }

//go:noinline
func geometry(x uint32) uint32 {
	for i := range uint32(300) {
		x += area(clamp(x + i))
	}
	return x
}

//export build
//go:noinline
func build(x C.uint) C.uint {
	values := make([]C.uint, 8+x%8)
	for i := range values {
		x *= 69069
		values[i] = x
	}
	slices.Sort(values)
	return values[0]
}

//export label
//go:noinline
func label(x C.uint) C.uint { return C.uint(len(fmt.Sprint("item ", x))) }

//go:noinline
func run(seconds float64) (x uint32) {
	for float64(C.clock()) < seconds*C.CLOCKS_PER_SEC {
		for range 200 {
			x += uint32(C.checksums(C.uint(x))) + geometry(x) + uint32(C.records(C.uint(x)))
		}
	}
	return x
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	fmt.Println(run(seconds))
}
