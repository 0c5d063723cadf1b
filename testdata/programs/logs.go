// A log pipeline in miniature: it encodes, decodes, matches, sorts, compresses and hashes.
//
// usage: logs CPU_SECONDS
package main

import (
	"compress/flate"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"sort"
	"strconv"
	"sync"
	"syscall"
)

type entry struct {
	Path   string
	Status int
	Millis float64
}

var userPath = regexp.MustCompile(`^/users/(\d+)/[a-f0-9]+$`)

func produce(random *rand.Rand) []byte {
	entries := make([]entry, 200)
	for i := range entries {
		path := fmt.Sprintf("/users/%d/%x", random.IntN(50), random.Uint32())
		entries[i] = entry{path, 200 + random.IntN(4), random.ExpFloat64()}
	}
	text, _ := json.Marshal(entries)
	return text
}

func digest(text []byte) int {
	var entries []entry
	_ = json.Unmarshal(text, &entries)
	sort.Slice(entries, func(i, j int) bool { return entries[i].Path < entries[j].Path })
	users := map[string]float64{}
	for _, e := range entries {
		users[userPath.FindStringSubmatch(e.Path)[1]] += e.Millis
	}
	return len(users) + int(sha256.Sum256(text)[0])
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

func serve(seed uint64, seconds float64) {
	random := rand.New(rand.NewPCG(seed, 0))
	sink, _ := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	archive, _ := flate.NewWriter(sink, flate.BestSpeed)
	checksum := 0
	for cpuSeconds() < seconds {
		text := produce(random)
		checksum += digest(text)
		_, _ = archive.Write(text)
	}
	fmt.Println(checksum)
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	var workers sync.WaitGroup
	for seed := range uint64(2) {
		workers.Go(func() { serve(seed, seconds) })
	}
	workers.Wait()
}
