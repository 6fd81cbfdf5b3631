package openapitest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

// CheckExchange checks a reply and, if it is a 2xx, the request that earned it.
// It passes a path that the document lacks, which may be a page or another server's.
func (d *Document) CheckExchange(request *http.Request, sent []byte, response *http.Response, reply []byte) error {
	item, found := d.match(request.URL.EscapedPath())
	if !found || request.Method == http.MethodHead || request.Method == http.MethodOptions {
		return nil
	}
	operation := item.Operations()[request.Method]
	if operation == nil {
		operation = &Operation{Responses: map[string]Response{"405": d.Components.Responses["MethodNotAllowed"]}}
	}
	described, found := operation.Responses[strconv.Itoa(response.StatusCode)]
	if !found {
		return fmt.Errorf("the status %d is not described", response.StatusCode)
	}
	err := d.checkBody(described.Content, response.Header, reply)
	for name, header := range described.Headers {
		err = errors.Join(err, d.checkHeader(name, header, response.Header))
	}
	if response.StatusCode/100 == 2 {
		err = errors.Join(err, d.checkRequest(operation, request, sent))
	}
	return err
}

// CheckWebhook checks a request that Govern sent to a host.
func (d *Document) CheckWebhook(name string, header http.Header, body []byte) error {
	operation := d.Webhooks[name].Post
	err := d.checkBody(operation.RequestBody.Content, header, body)
	for _, parameter := range operation.Parameters {
		err = errors.Join(err, d.checkHeader(parameter.Name, parameter, header))
	}
	return err
}

func (d *Document) match(path string) (PathItem, bool) {
	segments := strings.Split(path, "/")
	for template, item := range d.Paths {
		if slices.EqualFunc(strings.Split(template, "/"), segments, func(want, got string) bool {
			return want == got || strings.HasPrefix(want, "{") && got != ""
		}) {
			return item, true
		}
	}
	return PathItem{}, false
}

func (d *Document) checkRequest(operation *Operation, request *http.Request, body []byte) error {
	for name := range request.URL.Query() {
		if !slices.ContainsFunc(operation.Parameters, func(p Parameter) bool { return p.In == "query" && p.Name == name }) {
			return fmt.Errorf("the parameter %s was accepted, and is not described", name)
		}
	}
	media, takesBody := operation.RequestBody.Content["application/json"]
	if !takesBody {
		return nil
	}
	body, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	if err = errors.Join(err, d.Validate(media.Schema, body)); err != nil {
		return fmt.Errorf("the request was accepted, but: %w", err)
	}
	return nil
}

func (d *Document) checkBody(content map[string]Media, header http.Header, body []byte) error {
	media, found := content[header.Get("Content-Type")]
	if !found {
		return fmt.Errorf("the content type %q is not described", header.Get("Content-Type"))
	}
	return d.Validate(media.Schema, body)
}

func (d *Document) checkHeader(name string, described Parameter, header http.Header) error {
	value := header.Get(name)
	switch {
	case value == "" && described.Required:
		return fmt.Errorf("the header %s is missing", name)
	case value == "":
		return nil
	}
	// A header is text, which its schema may take as a string or as a number.
	if err := d.Validate(described.Schema, strictjson.Quote(value)); err != nil && d.Validate(described.Schema, []byte(value)) != nil {
		return fmt.Errorf("the header %s: %w", name, err)
	}
	return nil
}
