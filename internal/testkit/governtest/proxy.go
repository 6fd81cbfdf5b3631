package governtest

import (
	"bytes"
	"net"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
)

// DatabaseProxy stands between a process and PostgreSQL, and breaks their connections on demand.
type DatabaseProxy struct {
	Setting string // the DATABASE_URL=… that goes through the proxy

	mu     sync.Mutex
	links  []*Link
	fault  func(*Link) // befalls each new link
	target string      // where new links lead
}

// Link is one connection through a DatabaseProxy.
type Link struct {
	client, server    net.Conn
	listening, silent atomic.Bool
	closed, notified  atomic.Bool
}

// DatabaseProxy starts a proxy to the installation's database.
func (e *Env) DatabaseProxy() *DatabaseProxy {
	e.T.Helper()
	direct := e.Getenv()("DATABASE_URL")
	config, err := pgconn.ParseConfig(direct)
	e.Must(err)
	network, address := pgconn.NetworkAddress(config.Host, config.Port)
	listener, err := new(net.ListenConfig).Listen(e.T.Context(), "tcp", "127.0.0.1:0")
	e.Must(err)
	// In the clear, so that the proxy can tell which links listen.
	proxied := url.URL{
		Scheme: "postgres", User: url.UserPassword(config.User, config.Password),
		Host: listener.Addr().String(), Path: config.Database, RawQuery: "sslmode=disable",
	}
	p := &DatabaseProxy{Setting: "DATABASE_URL=" + proxied.String(), target: address}

	var running sync.WaitGroup
	running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial(network, p.currentTarget()) //nolint:noctx // it must serve until the cleanups are over
			if err != nil {
				client.Close()
				continue
			}
			link := p.add(&Link{client: client, server: server})
			running.Go(func() { link.pump(server, client, "LISTEN ", &link.listening) })
			running.Go(func() { link.pump(client, server, `{"queue":`, &link.notified) })
		}
	})
	e.T.Cleanup(func() {
		listener.Close()
		p.Break((*Link).Cut)
		running.Wait()
	})
	return p
}

func (p *DatabaseProxy) add(link *Link) *Link {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fault != nil {
		p.fault(link)
	}
	p.links = append(p.links, link)
	return link
}

func (p *DatabaseProxy) currentTarget() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.target
}

// LeadTo cuts every link, and leads new ones to another server, as a load balancer or a DNS record can.
func (p *DatabaseProxy) LeadTo(address string) {
	p.mu.Lock()
	p.target = address
	p.mu.Unlock()
	p.Mend()
}

// Break applies a fault to every link, and to each new one until Mend.
func (p *DatabaseProxy) Break(fault func(*Link)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fault
	for _, link := range p.links {
		fault(link)
	}
}

// Mend lets new links work. Those that were broken are cut, as by a server that has restarted.
func (p *DatabaseProxy) Mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = nil
	for _, link := range p.links {
		link.Cut()
	}
}

// Listeners returns the working links on which LISTEN has been sent.
func (p *DatabaseProxy) Listeners() []*Link {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.links), func(l *Link) bool {
		return !l.listening.Load() || l.silent.Load() || l.closed.Load()
	})
}

// Cut closes both ends.
func (l *Link) Cut() {
	l.closed.Store(true)
	l.client.Close()
	l.server.Close()
}

// Silence drops all that is sent, and tells neither end.
func (l *Link) Silence() { l.silent.Store(true) }

// Notified reports whether word of new jobs has come over the link.
func (l *Link) Notified() bool { return l.notified.Load() }

func (l *Link) pump(to, from net.Conn, watchFor string, seen *atomic.Bool) {
	defer l.Cut()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if l.silent.Load() {
			continue
		}
		if bytes.Contains(buffer[:n], []byte(watchFor)) {
			seen.Store(true)
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
