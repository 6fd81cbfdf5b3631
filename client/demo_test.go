package client_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern"
)

// A demo is the real Govern that an example runs against.
type demo struct {
	*fixture
	stop                   func()
	hostKey, signingSecret string
	cursor                 client.Cursor
}

func startDemo() *demo {
	t := new(exampleT)
	d := &demo{fixture: start(t), stop: t.finish}
	d.agent = d.client(d.Key(govern.KeyRequest{Role: govern.RoleAgent, Tools: []string{"advisor"}}))
	d.hostKey, d.signingSecret = d.shop.Key, d.CLI("host", "signing-secret", "shop").Stdout
	d.CLI("grant", "create", "--host", "shop", "--kinds", "refund_order")
	return d
}

func (d *demo) serve(handler http.Handler)       { d.shop.Answer(handler.ServeHTTP) }
func (d *demo) storeCursor(cursor client.Cursor) { d.cursor = cursor }

func (d *demo) propose() string {
	return d.shop.Propose(`"payload":{"order_id":9007199254740993,"amount":2400.00}`)
}

func (d *demo) deliver(id string) {
	d.StartWorker()
	d.WaitForStatus(id, client.StatusDelivered)
}

func (d *demo) accepted() string {
	id := d.propose()
	d.shop.Report(id, "accepted").Want(http.StatusOK)
	return id
}

func (d *demo) reject(id, reason string) {
	d.shop.Report(id, "rejected", fmt.Sprintf(`"reason":%q`, reason)).Want(http.StatusOK)
}

// exampleT lets an example, which has no *testing.T, use the test helpers. A
// failure is printed, and so spoils the example's output.
type exampleT struct {
	testing.TB
	cleanups []func()
}

func (*exampleT) Helper()                           {}
func (*exampleT) Failed() bool                      { return false }
func (*exampleT) Context() context.Context          { return context.Background() }
func (*exampleT) Errorf(format string, args ...any) { fmt.Printf(format+"\n", args...) }
func (*exampleT) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
func (*exampleT) Fatal(args ...any)                 { panic(fmt.Sprint(args...)) }
func (t *exampleT) Cleanup(cleanup func())          { t.cleanups = append(t.cleanups, cleanup) }

func (t *exampleT) finish() {
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
}
