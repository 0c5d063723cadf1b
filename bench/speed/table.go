//go:build linux

package main

import (
	"fmt"
	"math"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

func printComparison(rows []row, counts map[string]int64) {
	if len(rows) == 0 {
		return
	}
	fmt.Println("\nThe ratios set the command against the fastest and the smallest of its peers.")
	printHeader("Input", "Samples", "Output", "Command", "Go API", "Peers", "Times as fast", "Share of memory")
	for _, r := range rows {
		var peers []string
		speedUp, memory := math.Inf(1), 0.0
		for _, p := range r.peers {
			peers = append(peers, fmt.Sprintf("%s %v", p.name, p.cost))
			speedUp = min(speedUp, float64(p.cost.Wall)/float64(r.command.Wall))
			memory = max(memory, float64(r.command.PeakBytes)/float64(p.cost.PeakBytes))
		}
		api := "-"
		if r.api.Wall > 0 {
			api = r.api.String()
		}
		printRow(r.input.name(), grouped(counts[r.input.name()]), r.output.name, r.command.String(), api,
			strings.Join(peers, "; "), fmt.Sprintf("%.1f", speedUp), fmt.Sprintf("%.0f%%", 100*memory))
	}
}

func printPairs(title string, rows []pair) {
	if len(rows) == 0 {
		return
	}
	printHeader(title, "From", "Cost", "To", "Cost", "Times as long")
	for _, r := range rows {
		printRow(r.name, r.sides[0].label, r.costs[0].String(), r.sides[1].label, r.costs[1].String(),
			fmt.Sprintf("%.1f", float64(r.costs[1].Wall)/float64(r.costs[0].Wall)))
	}
}

func printHeader(titles ...string) {
	fmt.Println()
	printRow(titles...)
	fmt.Println(strings.Repeat("| --- ", len(titles)) + "|")
}

func printRow(cells ...string) { fmt.Printf("| %s |\n", strings.Join(cells, " | ")) }

func grouped(n int64) string { return message.NewPrinter(language.English).Sprint(n) }
