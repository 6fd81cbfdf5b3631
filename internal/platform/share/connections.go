package share

import (
	"container/list"
	"context"
	"net"
	"net/http"
	"sync"
)

const (
	// The limit on connections is counted in places. A connection takes one, and one more for
	// each placeBytes that it sends before its key is known, since its headers stay in memory.
	placeBytes = 8 << 10
	// Counting stops here. This covers a request's headers and a form, and any more
	// that is read without a key is discarded.
	maxKeylessBytes = 128 << 10
)

// Serve is server.Serve with a limit on open connections. At the limit, each new one closes the one
// that has gone longest without a request, so those that are idle or have shown no key cannot lock anyone out.
// A connection that is admitted is never closed, so the budget for admissions must be smaller than the limit.
func Serve(server *http.Server, from net.Listener, limit int) error {
	server.ConnContext = func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) }
	server.ConnState = func(c net.Conn, state http.ConnState) {
		if own, ok := c.(*conn); ok && state == http.StateIdle {
			own.restart()
		}
	}
	return server.Serve(&listener{Listener: from, free: limit})
}

// Admit takes the places of a request's connection from a budget, without waiting, and
// keeps that connection open until release. A request that did not come through Serve takes one place.
func (b *Budget) Admit(ctx context.Context, caller Caller) (release func(), admitted bool) {
	claim := b.Claim(caller)
	c, served := ctx.Value(connKey{}).(*conn)
	if !served {
		return claim.Release, claim.TryRaise(1, 1)
	}
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	if c.spare == nil || !claim.TryRaise(c.places(), c.places()) {
		return claim.Release, false
	}
	c.listener.spare.Remove(c.spare)
	c.spare = nil
	return func() {
		c.restart()
		claim.Release()
	}, true
}

type connKey struct{}

type listener struct {
	net.Listener

	mu    sync.Mutex
	free  int       // places
	spare list.List // of the connections that may be closed, the longest unused first
}

// conn's own fields are guarded by its listener's lock.
type conn struct {
	net.Conn
	listener *listener

	spare        *list.Element // nil while it is admitted, and once it is closed
	keylessBytes int           // of its current request
	closed       bool
}

func (l *listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: accepted, listener: l}
	l.mu.Lock()
	c.spare = l.spare.PushBack(c)
	l.free -= c.places()
	l.mu.Unlock()
	l.makeRoom()
	return c, nil
}

// makeRoom closes spare connections until the rest are within the limit.
func (l *listener) makeRoom() {
	for c := l.takeExcess(); c != nil; c = l.takeExcess() {
		_ = c.Conn.Close() // the server sees the error on its next read, and lets go of it
	}
}

func (l *listener) takeExcess() *conn {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.free >= 0 || l.spare.Len() == 0 {
		return nil
	}
	oldest, _ := l.spare.Front().Value.(*conn)
	oldest.vacate()
	return oldest
}

func (c *conn) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	if n == 0 {
		return 0, err
	}
	c.listener.mu.Lock()
	if c.spare != nil {
		if c.keylessBytes == 0 {
			c.listener.spare.MoveToBack(c.spare) // only a request's first bytes count as use, so sending slowly does not keep a connection open
		}
		c.setKeylessBytes(min(c.keylessBytes+n, maxKeylessBytes))
	}
	overfull := c.listener.free < 0
	c.listener.mu.Unlock()
	if overfull {
		c.listener.makeRoom()
	}
	return n, err
}

func (c *conn) Close() error {
	c.listener.mu.Lock()
	c.vacate()
	c.listener.mu.Unlock()
	return c.Conn.Close()
}

// restart is called when a request ends. The connection goes back to one place, and may be closed to make room again.
func (c *conn) restart() {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	if c.closed {
		return
	}
	c.setKeylessBytes(0)
	if c.spare == nil {
		c.spare = c.listener.spare.PushBack(c)
	}
}

func (c *conn) places() int { return 1 + c.keylessBytes/placeBytes }

func (c *conn) setKeylessBytes(n int) {
	c.listener.free += c.places()
	c.keylessBytes = n
	c.listener.free -= c.places()
}

func (c *conn) vacate() {
	if c.closed {
		return
	}
	if c.spare != nil {
		c.listener.spare.Remove(c.spare)
	}
	c.closed, c.spare = true, nil
	c.listener.free += c.places()
}
