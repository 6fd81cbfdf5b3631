package client_test

import (
	"errors"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/lossy"
	"github.com/tonetify/govern/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// A fixture is a real Govern with one host, "shop". Its clients reach it through a lossy network.
type fixture struct {
	*governtest.Env
	shop        *governtest.Host
	network     *lossy.Proxy
	agent, host *client.Client
}

// start runs no worker: a host's facts need no delivery before them.
func start(t testing.TB, options ...client.Option) *fixture {
	t.Helper()
	f := &fixture{Env: governtest.NewWithoutWorker(t)}
	f.shop = f.Host("shop", nil)
	f.network = lossy.Start(t, f.URL)
	f.agent, f.host = f.client(f.AgentKey, options...), f.client(f.shop.Key, options...)
	return f
}

func (f *fixture) client(key string, options ...client.Option) *client.Client {
	c, err := client.New(f.network.URL+"/", key, options...)
	f.Must(err)
	return c
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}
