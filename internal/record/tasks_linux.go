package record

import (
	"slices"
	"time"

	"github.com/stackmend/stackmend/codeindex"
	"github.com/stackmend/stackmend/internal/ingest/perfdata"
	"github.com/stackmend/stackmend/internal/ingest/wall"
	"github.com/stackmend/stackmend/samples"
)

// readTask takes in a mapping, a name, a fork or an exit.
func (c *collector) readTask(news *perfdata.News) {
	c.tasksAreBusy = true
	log := &c.parcel.log
	for _, f := range news.Log.Forks {
		if c.waits != nil {
			c.waits.readFork(f)
		}
		if f.Exec {
			c.pace.noteExec()
		}
		if c.announcer != nil {
			c.announcer.noteFork(f)
		}
		c.processes.fork(f)
		log.Forks = append(log.Forks, f)
	}
	log.Names = append(log.Names, news.Log.Names...)
	for _, m := range news.Log.Mappings {
		c.addMapping(m)
	}
	for _, exit := range news.Turns {
		if c.processes.exit(exit.PID, exit.TID) {
			c.checkExit(int(exit.PID))
		}
	}
	if c.waits != nil {
		c.waits.readTurns(news.Turns)
	}
}

func (c *collector) addMapping(m codeindex.Mapping) {
	c.processes.addMapping(&m)
	c.sawMapping = true
	c.sawAnonymousCode = c.sawAnonymousCode || !m.HasFile()
	c.containers.hold(&m)
	if c.announcer != nil {
		c.announcer.note(&m)
	}
	c.parcel.log.Mappings = append(c.parcel.log.Mappings, m)
}

// checkExit notices a process that lives on after its exit was told. The kernel has taken the
// events off it, as it began a program that may not be sampled.
func (c *collector) checkExit(pid int) {
	status, ok := statusOf(pid, pid)
	if ok && !status.isExiting && !slices.Contains(c.guarded, status.name) {
		c.guarded = append(c.guarded, status.name)
	}
}

// checkMappings looks in /proc if the kernel's records of a process's mappings may be incomplete,
// since the filter would take true frames for data. Records can be lost, and mremap makes none.
func (c *collector) checkMappings(p *process, s *samples.Sample) {
	const patience = int64(time.Second)
	pc, lost := s.Chain[0], c.events.tasks.decoder.Lost()
	isInDoubt := lost > p.lostThen || pc.Mode == samples.User && !p.code.Contains(pc.Raw)
	if !isInDoubt || s.Time-p.checkedAt < patience {
		return
	}
	p.checkedAt, p.lostThen = s.Time, lost
	for _, m := range mappingsOf(int(s.PID), int(s.TID)) {
		if !p.code.Contains(m.Start+1) || !p.code.Contains(m.Start+m.Size-1) {
			m.Life.From = s.Time
			c.addMapping(m)
		}
	}
}

// describe takes in what a running process has and does now.
func (c *collector) describe(t target) {
	p := c.processes.of(int64(t.pid))
	clear(p.threads)
	for _, tid := range t.threads {
		status, ok := statusOf(t.pid, tid)
		if !ok || status.isExiting {
			continue
		}
		id := wall.Thread{PID: int64(t.pid), TID: int64(tid)}
		p.threads[id.TID] = true
		c.parcel.log.Names = append(c.parcel.log.Names, codeindex.ThreadName{Time: c.began, PID: id.PID, TID: id.TID, Name: status.name})
		if len(p.mappings) == 0 {
			for _, m := range mappingsOf(t.pid, tid) {
				c.addMapping(m)
			}
		}
		if c.waits != nil {
			c.waits.begin(id, status.isRunning)
		}
	}
}
