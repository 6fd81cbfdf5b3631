// Package openapi serves the description of the API, and the schema of a
// registration. Both are written by hand; package openapitest keeps them true.
package openapi

import (
	"bytes"
	_ "embed"
	"net/http"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"
	"go.yaml.in/yaml/v3"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

const registrationFile = "registration.schema.json"

var (
	//go:embed openapi.yaml
	source []byte
	//go:embed registration.schema.json
	registrationSchema []byte
)

// Document returns the OpenAPI document as JSON that refers to no other file.
var Document = sync.OnceValues(func() (jsontext.Value, error) {
	var file yaml.Node
	if err := yaml.Unmarshal(source, &file); err != nil {
		return nil, err
	}
	document := toJSON(file.Content[0])
	err := document.Indent(jsontext.WithIndent("  "))
	return document, err
})

// Mount serves both documents, to anyone.
func Mount(router *echo.Echo) {
	router.GET("/"+registrationFile, func(c echo.Context) error { return c.JSONBlob(http.StatusOK, registrationSchema) })
	router.GET("/openapi.json", func(c echo.Context) error {
		document, err := Document()
		if err != nil {
			return err
		}
		return c.JSONBlob(http.StatusOK, document)
	})
}

// toJSON keeps the order of the source, which decoding into maps would lose.
func toJSON(node *yaml.Node) jsontext.Value {
	switch {
	case node.Kind == yaml.AliasNode:
		return toJSON(node.Alias)
	case node.Kind == yaml.MappingNode:
		object := members(node)
		if strictjson.Text(object.Get("$ref")) == registrationFile {
			return registrationSchema
		}
		return object.JSON()
	case node.Kind == yaml.SequenceNode:
		items := make([][]byte, len(node.Content))
		for i, item := range node.Content {
			items[i] = toJSON(item)
		}
		return jsontext.Value("[" + string(bytes.Join(items, []byte(","))) + "]")
	case node.Tag == "!!str":
		return strictjson.Quote(node.Value)
	}
	return jsontext.Value(node.Value)
}

// members expands merge keys. A name that then occurs twice is an error in Document.
func members(mapping *yaml.Node) (object strictjson.Object) {
	if mapping.Kind == yaml.AliasNode {
		return members(mapping.Alias)
	}
	for i := 0; i < len(mapping.Content); i += 2 {
		name, value := mapping.Content[i], mapping.Content[i+1]
		if name.Tag == "!!merge" {
			object = append(object, members(value)...)
		} else {
			object = append(object, strictjson.Member{Name: name.Value, Value: toJSON(value)})
		}
	}
	return object
}
