package main

import "os"

func mix(n int) int { return n*n*31 + 7 }

//go:noinline
func fold(n int) int {
	return mix(n) % 1009
}

func main() { os.Exit(fold(len(os.Args))) }
