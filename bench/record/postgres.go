//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// comparePostgres records a server under pgbench's read-only load, which has the most switches for
// its work. Each recorder attaches to the postmaster before the backends start, as perf needs.
func comparePostgres(ctx context.Context, stackmend string, table io.Writer) error {
	server, err := startPostgres(ctx)
	if err != nil {
		return err
	}
	defer server.stop()
	recorders := []recorder{unrecorded, ours(stackmend, "stackmend", ""), ours(stackmend, "stackmend --wall", "--wall"), perfOfWaits}
	return contest(table, "PostgreSQL, transactions a second", recorders, func(r recorder) (float64, error) {
		if r.command != nil {
			attached := exec.CommandContext(ctx, r.command[0], append(r.command[1:], "-p", strconv.Itoa(server.Process.Pid))...)
			attached.Dir = *dir
			if err := attached.Start(); err != nil {
				return 0, err
			}
			defer interrupt(attached)
			time.Sleep(400 * time.Millisecond)
		}
		out, err := server.pgbench(ctx, "-S", "-T", "3", "-c", strconv.Itoa(2*runtime.NumCPU()), "-j", strconv.Itoa(runtime.NumCPU()))
		if err != nil {
			return 0, err
		}
		return numberAfter(out, "tps = ")
	})
}

// postgres is a server of the benchmark's own, on loopback.
type postgres struct {
	*exec.Cmd
	bin, dir, port string
}

func startPostgres(ctx context.Context) (*postgres, error) {
	bin, err := output(ctx, "pg_config", "--bindir")
	if err != nil {
		return nil, err
	}
	p := &postgres{bin: strings.TrimSpace(bin)}
	p.port, err = freePort()
	if err != nil {
		return nil, err
	}
	p.dir, err = os.MkdirTemp("", "stackmend-postgres-")
	if err != nil {
		return nil, err
	}
	if err := p.start(ctx); err != nil {
		p.stop()
		return nil, err
	}
	return p, nil
}

func (p *postgres) start(ctx context.Context) (err error) {
	owner := new(syscall.SysProcAttr)
	if os.Geteuid() == 0 { // the server refuses to run as root
		const nobody = 65534
		owner.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := os.Chown(p.dir, nobody, nobody); err != nil {
			return err
		}
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, filepath.Join(p.bin, name), args...)
		cmd.Dir, cmd.SysProcAttr = p.dir, owner
		return cmd
	}
	if out, err := command("initdb", "-D", "data", "-U", "bench", "--no-sync").CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}
	server := command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", p.port, "-k", "", "-c", "fsync=off")
	if err := server.Start(); err != nil {
		return err
	}
	p.Cmd = server
	for range 50 { // until it listens
		time.Sleep(200 * time.Millisecond)
		_, err = p.pgbench(ctx, "-i")
		if err == nil {
			break
		}
	}
	return err
}

func (p *postgres) pgbench(ctx context.Context, args ...string) (string, error) {
	return output(ctx, append([]string{filepath.Join(p.bin, "pgbench"), "-h", "127.0.0.1", "-p", p.port, "-U", "bench", "postgres"}, args...)...)
}

func (p *postgres) stop() {
	if p.Cmd != nil {
		interrupt(p.Cmd)
	}
	_ = os.RemoveAll(p.dir)
}

func freePort() (string, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", err
	}
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, errors.Join(err, listener.Close())
}

func interrupt(cmd *exec.Cmd) {
	_ = cmd.Process.Signal(os.Interrupt)
	_ = cmd.Wait() // perf dies of the signal
}
