package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// seconds is a duration whose unit may be left out.
type seconds time.Duration

func (s *seconds) Type() string   { return "duration" }
func (s *seconds) String() string { return fmt.Sprint(time.Duration(*s).Seconds()) }

func (s *seconds) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	*s = seconds(duration)
	return err
}

// pids gathers a flag's values. They may be apart by commas or, as pidof and pgrep print them, by
// white space.
type pids []int

func (p *pids) Type() string { return "pids" }

func (p *pids) String() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint([]int(*p)), "[]"), " ", ",")
}

func (p *pids) Set(text string) error {
	for _, word := range strings.Fields(strings.ReplaceAll(text, ",", " ")) {
		pid, err := strconv.Atoi(word)
		if err != nil {
			return fmt.Errorf("%s is no pid", word)
		}
		*p = append(*p, pid)
	}
	return nil
}
