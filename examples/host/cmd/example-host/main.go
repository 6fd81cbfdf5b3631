// Example-host runs the example host as a process of its own.
//
//	HOST_TONETIFY_API_KEY  the key that its registration names (required)
//	HOST_SIGNING_SECRET    if set, deliveries must be signed
//	HOST_ADDR              where to listen (127.0.0.1:8081)
//	GOVERN_URL             Govern's API (http://127.0.0.1:8080)
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/tonetify/govern/examples/host"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "example-host:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	key := os.Getenv("HOST_TONETIFY_API_KEY")
	if key == "" {
		return errors.New("set HOST_TONETIFY_API_KEY to the host's key")
	}
	h, err := host.New(host.Config{
		GovernURL:     cmp.Or(os.Getenv("GOVERN_URL"), "http://127.0.0.1:8080"),
		Key:           key,
		SigningSecret: os.Getenv("HOST_SIGNING_SECRET"),
	})
	if err != nil {
		return err
	}
	defer h.Close()

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cmp.Or(os.Getenv("HOST_ADDR"), "127.0.0.1:8081"))
	if err != nil {
		return fmt.Errorf("HOST_ADDR: %w", err)
	}
	fmt.Printf("listening on http://%s\n", listener.Addr())

	server := &http.Server{Handler: h, ReadTimeout: 30 * time.Second, WriteTimeout: 30 * time.Second}
	// Govern repeats a delivery that this cuts off.
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
