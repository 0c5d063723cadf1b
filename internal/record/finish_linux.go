package record

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/stackmend/stackmend/internal/ingest/wall"
	"github.com/stackmend/stackmend/internal/words"
)

// finish adds what lets the buffer stand alone, and ends it.
func (c *collector) finish() (*Result, error) {
	defer c.processes.binaries.close()
	defer c.containers.close()
	if c.waits != nil {
		c.waits.ledger.Close(c.ended)
	}
	c.addUnsampledTime()
	c.processes.retireAll()

	c.host.RecordedAt = time.Now().UnixNano()
	c.parcel.log.Host = c.host
	c.parcel.log.Files = append(c.parcel.log.Files, kernelFiles(c.kernel, sortedAddresses(c.seenInKernel))...)
	c.embedBinaries()
	c.parcel.log.Code = c.generatedCode()
	c.parcel.hasJITCode = len(c.parcel.log.Code) > 0
	c.send()
	if c.announcer != nil {
		if err := c.announcer.cleanUp(); err != nil {
			c.warn("some of the runtimes' files are left behind: %v", err)
		}
	}
	c.result.LostSamples, c.result.LostRecords = c.source.LostSamples, c.source.LostRecords
	return &c.result, errors.Join(c.output.close(), c.explainFewSamples())
}

// addUnsampledTime shows the CPU time that the samples miss. A thread's timer starts with the thread,
// so one that runs for less than a period is never sampled. The kernel counts its time all the same.
func (c *collector) addUnsampledTime() {
	period := c.events.clock.period()
	if c.pace.changedAt != 0 && c.events.thinClock != nil {
		period = c.events.thinClock.period()
	}
	missed := min(c.ran-c.sampled, c.processes.endedThreads*period)
	if isNoticeable := missed >= 10*period && missed >= c.ran/20; !isNoticeable {
		return
	}
	s := wall.WithoutStack(wall.Running)
	s.Event, s.Time, s.Weight = len(c.source.Events)-1, c.ended, missed
	c.append(&s)
	c.warn("%s of the CPU time was in threads that ended before their next sample, and shows as [not sampled]; a higher --frequency sees more of it",
		words.Percent(missed, c.ran))
}

// explainFewSamples tells of programs that could not be sampled, or that hardly ran. If nothing
// at all could be sampled, it returns that as an error.
func (c *collector) explainFewSamples() error {
	if c.commandPath != "" && !c.sawMapping {
		return fmt.Errorf(cannotSample, c.options.Command[0], guardOf(c.commandPath))
	}
	if len(c.guarded) > 0 {
		problem := fmt.Errorf(cannotSample, strings.Join(c.guarded, ", "), anyGuard)
		if c.result.Samples == 0 {
			return problem
		}
		c.warn("%v", problem)
		return nil
	}
	if c.waits == nil {
		c.result.Hint = wall.Hint(c.ran, c.ended-c.began)
	}
	return nil
}

// embedBinaries sends each binary in a parcel of its own, so that only a few are in memory at once.
func (c *collector) embedBinaries() {
	for file, err := range c.processes.binaries.toEmbed(c.options.Embed) {
		if err != nil {
			c.warn("%s cannot go into the buffer: %v", file.Path, err)
			continue
		}
		c.parcel.log.Files = append(c.parcel.log.Files, file)
		c.send()
	}
}
