// Package openapitest checks real requests and replies against the OpenAPI
// document. Only tests import it, so no program links the validator.
package openapitest

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tonetify/govern/internal/web/openapi"
)

// Document is the part of the OpenAPI document that traffic is checked against.
type Document struct {
	Paths      map[string]PathItem `json:"paths"`
	Webhooks   map[string]PathItem `json:"webhooks"`
	Components struct {
		Parameters map[string]Parameter `json:"parameters"`
		Responses  map[string]Response  `json:"responses"`
	} `json:"components"`

	mu       sync.Mutex
	compiler *jsonschema.Compiler
	compiled map[string]*jsonschema.Schema // by its text
}

// PathItem holds the operations of one path.
type PathItem struct {
	Get  *Operation `json:"get"`
	Post *Operation `json:"post"`
}

// Operations returns them by HTTP method.
func (p PathItem) Operations() map[string]*Operation {
	operations := map[string]*Operation{}
	for method, operation := range map[string]*Operation{"GET": p.Get, "POST": p.Post} {
		if operation != nil {
			operations[method] = operation
		}
	}
	return operations
}

// Operation is one method of one path.
type Operation struct {
	Security    []map[string][]string `json:"security"`
	Parameters  []Parameter           `json:"parameters"`
	RequestBody struct {
		Content map[string]Media `json:"content"`
	} `json:"requestBody"`
	Responses map[string]Response `json:"responses"`
}

// Parameter is a part of the query, or a header.
type Parameter struct {
	Ref      string         `json:"$ref"`
	Name     string         `json:"name"`
	In       string         `json:"in"`
	Required bool           `json:"required"`
	Schema   jsontext.Value `json:"schema"`
}

// Response is the reply with one status.
type Response struct {
	Ref     string               `json:"$ref"`
	Headers map[string]Parameter `json:"headers"`
	Content map[string]Media     `json:"content"`
}

// Media is a body of one content type.
type Media struct {
	Schema jsontext.Value `json:"schema"`
}

// Published returns the document that the API serves.
var Published = sync.OnceValue(func() *Document {
	text, err := openapi.Document()
	if err != nil {
		panic(err)
	}
	document, err := Load(text)
	if err != nil {
		panic(err)
	}
	return document
})

const location = "urn:openapi"

// Load reads a document, and resolves its references to parameters and responses.
func Load(text []byte) (*Document, error) {
	d := &Document{compiler: jsonschema.NewCompiler(), compiled: map[string]*jsonschema.Schema{}}
	if err := json.Unmarshal(text, d); err != nil {
		return nil, err
	}
	for _, item := range d.Paths {
		for _, operation := range item.Operations() {
			for i, parameter := range operation.Parameters {
				if name, refers := strings.CutPrefix(parameter.Ref, "#/components/parameters/"); refers {
					operation.Parameters[i] = d.Components.Parameters[name]
				}
			}
			for status, response := range operation.Responses {
				if name, refers := strings.CutPrefix(response.Ref, "#/components/responses/"); refers {
					operation.Responses[status] = d.Components.Responses[name]
				}
			}
		}
	}
	d.compiler.AssertFormat()
	return d, d.add(location, text)
}

// Validate checks JSON against a schema, which may refer to the document's components.
func (d *Document) Validate(schema jsontext.Value, body []byte) error {
	compiled, err := d.compile(schema)
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return err
	}
	return compiled.Validate(value)
}

// compile works on demand, so that a test pays only for the schemas that it meets.
func (d *Document) compile(schema jsontext.Value) (*jsonschema.Schema, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if compiled, found := d.compiled[string(schema)]; found {
		return compiled, nil
	}
	name := fmt.Sprintf("urn:schema:%d", len(d.compiled))
	if err := d.add(name, bytes.ReplaceAll(schema, []byte(`"#/`), []byte(`"`+location+`#/`))); err != nil {
		return nil, err
	}
	compiled, err := d.compiler.Compile(name)
	if err == nil {
		d.compiled[string(schema)] = compiled
	}
	return compiled, err
}

func (d *Document) add(name string, text []byte) error {
	tree, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return err
	}
	closeObjects(tree)
	return d.compiler.AddResource(name, tree)
}

// closeObjects makes a field that is not described an error. The published
// schemas allow one, so that a client built from them survives a new field.
func closeObjects(tree any) {
	switch node := tree.(type) {
	case []any:
		for _, item := range node {
			closeObjects(item)
		}
	case map[string]any:
		if node["type"] != nil && node["properties"] != nil && node["additionalProperties"] == nil {
			node["additionalProperties"] = false
		}
		for _, member := range node {
			closeObjects(member)
		}
	}
}
