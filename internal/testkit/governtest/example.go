package governtest

import (
	"net/http"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/examples"
	"github.com/tonetify/govern/internal/usecase/registry"
)

// ExampleHost is the host that examples/registration.json names.
const ExampleHost = "example_host"

// ImportExample registers an example host at hostURL, or moves it there, and returns its signing secret.
func (e *Env) ImportExample(hostURL, key string) (signingSecret string) {
	e.T.Helper()
	_, err := e.App.Registry.Import(e.T.Context(), e.Operator, examples.Registration(hostURL),
		registry.ImportOptions{Host: ExampleHost, Env: map[string]string{"HOST_TONETIFY_API_KEY": key}})
	e.Must(err)
	signingSecret, err = e.App.Registry.SigningSecret(e.T.Context(), e.Operator, ExampleHost, false)
	e.Must(err)
	return signingSecret
}

// Deliver creates a proposal, and returns its id once its host has it.
func (e *Env) Deliver(body []byte) string {
	e.T.Helper()
	id := Decode[client.Proposal](e.Post(e.AgentKey, "/api/action-proposals", string(body)).Want(http.StatusCreated)).ID
	e.WaitForStatus(id, client.StatusDelivered)
	return id
}
