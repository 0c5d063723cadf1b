package workload

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
)

// Main is a benchmark's main function. It parses the flags, and ends run's context on an interrupt.
func Main(run func(ctx context.Context) error) {
	log.SetFlags(0)
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// Percent writes a share for a benchmark's table.
func Percent[N int | int64](n, of N) string {
	if of == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2f%%", 100*float64(n)/float64(of))
}
