// Viaapi is the least Go program that does the work of `stackmend process`, for the benchmark.
//
//	viaapi OUTPUT INPUT...
package main

import (
	"context"
	"log"
	"os"

	"github.com/stackmend/stackmend"
	"github.com/stackmend/stackmend/config"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: viaapi OUTPUT INPUT...")
	}
	cfg := config.Default()
	cfg.Outputs = os.Args[1:2]
	inputs, err := stackmend.Files(os.Args[2:], cfg)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := stackmend.Convert(context.Background(), inputs, cfg); err != nil {
		log.Fatal(err)
	}
}
