package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/tonetify/govern/internal/platform/config"
)

const healthTimeout = 4 * time.Second

type healthCommand struct{}

func (healthCommand) Help() string {
	return "It asks /readyz on GOVERN_METRICS_ADDR if that is set, else on GOVERN_API_ADDR. It is the image's health check.\n\n" +
		"Example:\n\n\tGOVERN_API_ADDR=:8080 govern health"
}

func (healthCommand) Run(s *session) error {
	api, metrics, err := config.Addresses(s.Getenv)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(s.ctx, healthTimeout)
	defer cancel()
	// Go dials an empty or unspecified host as this machine.
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+cmp.Or(metrics, api)+"/readyz", http.NoBody)
	if err != nil {
		return err
	}
	response, err := new(http.Transport).RoundTrip(request)
	if err != nil {
		return fmt.Errorf("not ready: %s", err.Error())
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10)) // the status is the answer
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("not ready: %s", body)
	}
	s.say("%s", body)
	return nil
}
