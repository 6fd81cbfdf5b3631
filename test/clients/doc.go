// Package clients checks that ogen and oapi-codegen each make a typed client of
// the OpenAPI document that a running Govern serves. .ci/clients runs it.
//
// It is a module of its own, so that Govern does not depend on the generators.
package clients

//go:generate go tool ogen --loglevel error --clean --target ogen --package ogen openapi.json
//go:generate go tool oapi-codegen -generate types,client -package oapi -o oapi/client.go openapi.json
