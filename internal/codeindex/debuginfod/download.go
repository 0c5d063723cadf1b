package debuginfod

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// leastProgress is how many bytes must arrive within each time-out. A server that sends a byte now
// and then is as useless as a silent one.
const leastProgress = 100 << 10

// download puts one server's file at a path, if it passes the request's check.
func (c *Client) download(s *server, r Request, path string) error {
	if why := s.down.Load(); why != nil {
		return *why
	}
	ctx, cancel := context.WithCancelCause(c.ctx)
	defer cancel(nil)
	giveUpAfter := func(limit time.Duration, variable string) *time.Timer {
		return time.AfterFunc(limit, func() { cancel(fmt.Errorf("timed out after %v (%s)", limit, variable)) })
	}
	stalled, overdue := giveUpAfter(c.timeout, "DEBUGINFOD_TIMEOUT"), giveUpAfter(c.maxTime, "DEBUGINFOD_MAXTIME")
	defer stalled.Stop()
	defer overdue.Stop()

	response, err := c.get(ctx, s.url.JoinPath("buildid", r.BuildID, string(r.Kind)))
	isUnreachable := err != nil
	if err == nil {
		defer response.Body.Close()
		err = c.save(response, r, path, func() { stalled.Reset(c.timeout) })
	}
	if err != nil && ctx.Err() != nil {
		err, isUnreachable = context.Cause(ctx), true
	}
	if isUnreachable { // else each further file would cost another time-out
		s.down.Store(&err)
	}
	return err
}

func (c *Client) get(ctx context.Context, address *url.URL) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "stackmend")
	request.Header.Set("X-Debuginfod-Maxsize", strconv.FormatInt(c.maxSize, 10))
	response, err := http.DefaultClient.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // without the URL, which may hold a token
	}
	return response, err
}

// save writes an answer beside path, and moves it there once it is whole and checked.
func (c *Client) save(response *http.Response, r Request, path string, progressed func()) error {
	errTooLarge := fmt.Errorf("the file is larger than %d bytes (DEBUGINFOD_MAXSIZE)", c.maxSize)
	switch status := response.StatusCode; {
	case status == http.StatusNotFound:
		return errNotThere
	case status == http.StatusNotAcceptable, response.ContentLength > c.maxSize:
		return errTooLarge
	case status != http.StatusOK:
		return fmt.Errorf("status %d %s", status, http.StatusText(status))
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), string(r.Kind)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())

	advance, end := c.report(r.Name+" "+string(r.Kind), response.ContentLength)
	defer end()
	var size int64
	for err == nil && size <= c.maxSize {
		var n int64
		n, err = io.CopyN(file, response.Body, leastProgress)
		size += n
		advance(size)
		progressed()
	}
	switch errClose := file.Close(); {
	case size > c.maxSize:
		return errTooLarge
	case !errors.Is(err, io.EOF):
		return err
	case errClose != nil:
		return errClose
	}
	if err := r.Check(file.Name()); err != nil {
		return fmt.Errorf("the server sent a wrong file: %w", err)
	}
	return os.Rename(file.Name(), path)
}

func (c *Client) report(name string, size int64) (advance func(int64), end func()) {
	if progress, ok := c.ctx.Value(progressKey{}).(Progress); ok {
		return progress(name, size)
	}
	return func(int64) {}, func() {}
}
