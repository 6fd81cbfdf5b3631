package openapi_test

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/tonetify/govern/examples"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/strictjson"
	"github.com/tonetify/govern/internal/testkit/openapitest"
	"github.com/tonetify/govern/internal/web/httpapi"
	"github.com/tonetify/govern/internal/web/openapi"
)

func TestDocumentHasExactlyTheRoutesAndTheirRoles(t *testing.T) {
	t.Parallel()
	described := map[string][]govern.Role{}
	for path, item := range openapitest.Published().Paths {
		for method, operation := range item.Operations() {
			for _, requirement := range operation.Security {
				name := method + " " + strings.NewReplacer("{", ":", "}", "").Replace(path)
				described[name] = append(described[name], govern.Recast[govern.Role](requirement["key"])...)
			}
			if strings.HasPrefix(path, "/api/") && operation.Security == nil {
				t.Errorf("%s %s is described as needing no key", method, path)
			}
		}
	}
	for _, route := range httpapi.Routes() {
		name := route.Method + " " + route.Path
		if !slices.Equal(described[name], route.Right.Roles()) {
			t.Errorf("%s is for %v, and described as for %v", name, route.Right.Roles(), described[name])
		}
		delete(described, name)
	}
	for name := range described {
		t.Errorf("%s is described, and is no route", name)
	}
}

func TestDocumentHasExactlyTheCodesAndTheirStatuses(t *testing.T) {
	t.Parallel()
	document := openapitest.Published()
	described := map[govern.Code]bool{}
	check := func(status string, response openapitest.Response) {
		media, isProblem := response.Content["application/problem+json"]
		if !isProblem {
			return
		}
		var schema struct {
			Properties struct{ Code struct{ Enum []govern.Code } }
		}
		if err := json.Unmarshal(media.Schema, &schema, json.MatchCaseInsensitiveNames(true)); err != nil {
			t.Fatal(err)
		}
		for _, code := range schema.Properties.Code.Enum {
			if described[code] = true; strconv.Itoa(httpapi.Status(code)) != status {
				t.Errorf("%s is described as %s, and is %d", code, status, httpapi.Status(code))
			}
		}
	}
	check("405", document.Components.Responses["MethodNotAllowed"])
	for _, item := range document.Paths {
		for _, operation := range item.Operations() {
			for status, response := range operation.Responses {
				check(status, response)
			}
		}
	}
	for code := range govern.Classes {
		if !described[code] {
			t.Errorf("no response has the code %s", code)
		}
	}
}

func published(t *testing.T) string {
	t.Helper()
	text, err := openapi.Document()
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// walk visits every object in a JSON value.
func walk(value jsontext.Value, visit func(strictjson.Object)) {
	var children []jsontext.Value
	var object strictjson.Object
	if json.Unmarshal(value, &object) == nil {
		visit(object)
		for _, member := range object {
			children = append(children, member.Value)
		}
	} else if json.Unmarshal(value, &children) != nil {
		return
	}
	for _, child := range children {
		walk(child, visit)
	}
}

func TestExamplesAreValid(t *testing.T) {
	t.Parallel()
	checked := 0
	check := func(schema, example jsontext.Value) {
		checked++
		if err := openapitest.Published().Validate(schema, example); err != nil {
			t.Errorf("%s: %v", example, err)
		}
	}
	walk(jsontext.Value(published(t)), func(object strictjson.Object) {
		if example := object.Get("example"); example != nil {
			check(object.Get("schema"), example)
		}
		var listed []jsontext.Value
		if json.Unmarshal(object.Get("examples"), &listed) == nil {
			for _, example := range listed {
				check(object.JSON(), example)
			}
		}
	})
	if written := strings.Count(published(t), `"example":`) + strings.Count(published(t), `"examples":`); checked < max(written, 1) {
		t.Errorf("checked %d examples of %d", checked, written)
	}
	check(component("ProposalRequest"), examples.Proposal(1))
	check(component("Registration"), examples.Registration(examples.HostURL))
}

func component(name string) jsontext.Value {
	return jsontext.Value(`{"$ref":"#/components/schemas/` + name + `"}`)
}

func TestEveryReferenceIsToAComponent(t *testing.T) {
	t.Parallel()
	var document struct {
		Components map[string]map[string]jsontext.Value `json:"components"`
	}
	if err := json.Unmarshal([]byte(published(t)), &document); err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(`"\$ref": "([^"]*)"`).FindAllStringSubmatch(published(t), -1) {
		section, name, _ := strings.Cut(strings.TrimPrefix(match[1], "#/components/"), "/")
		if document.Components[section][name] == nil {
			t.Errorf("%s is not in the document", match[1])
		}
	}
}

// In YAML's flow style, a comma in a description that is not quoted starts a new key.
func TestNoDescriptionIsCutAtAComma(t *testing.T) {
	t.Parallel()
	if cut := regexp.MustCompile(`(?m)^\s*"[^"]* [^"]*": .*$`).FindAllString(published(t), -1); cut != nil {
		t.Errorf("these keys are prose: %q", cut)
	}
}

// These are valid OpenAPI, but generators stop at them, or quietly lose a type or a field.
// .ci/clients runs two generators, which takes too long to do here.
func TestSchemasHaveNoFormThatGeneratorsMisread(t *testing.T) {
	t.Parallel()
	narrowedCode := regexp.MustCompile(`(?s)"code": \{\s*"enum": \[.*?\]\s*\}`) // its type is Problem's
	walk(jsontext.Value(narrowedCode.ReplaceAllString(published(t), `"code": {}`)), func(schema strictjson.Object) {
		var types []string
		if json.Unmarshal(schema.Get("type"), &types) != nil {
			types = []string{strictjson.Text(schema.Get("type"))}
		}
		switch types = slices.DeleteFunc(types, func(name string) bool { return name == "" || name == "null" }); {
		case len(types) > 1:
			t.Errorf("use oneOf for several types: %s", schema.JSON())
		case len(types) == 0 && (schema.Get("enum") != nil || schema.Get("const") != nil):
			t.Errorf("give a type too: %s", schema.JSON())
		case slices.Contains(types, "object") && schema.Get("properties") == nil && schema.Get("additionalProperties") == nil:
			t.Errorf("give additionalProperties, or a client drops every member: %s", schema.JSON())
		case schema.Get("exclusiveMinimum") != nil || schema.Get("exclusiveMaximum") != nil:
			t.Errorf("use minimum or maximum: %s", schema.JSON())
		}
	})
}

func TestRegistrationSchemaIsServedAndFindsMistakes(t *testing.T) {
	t.Parallel()
	router, reply := echo.New(), httptest.NewRecorder()
	openapi.Mount(router)
	router.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/registration.schema.json", nil))

	sound := string(examples.Registration(examples.HostURL))
	if err := openapitest.Published().Validate(reply.Body.Bytes(), []byte(sound)); err != nil {
		t.Fatal(err)
	}
	for _, mistake := range [][2]string{
		{`"host_runtime_registration"`, `"registration"`},
		{`"v1"`, `"v2"`},
		{`"id":`, `"name":`},
		{`"id":`, `"proposal_policy": {"expire_in": 60}, "id":`},
		{`"api_key_env"`, `"key_env"`},
		{`"api_key_env"`, `"api_key": "0123456789abcdef", "api_key_env"`},
		{`http://`, `http://user:password@`},
	} {
		file := []byte(strings.Replace(sound, mistake[0], mistake[1], 1))
		_, readErr := govern.ReadRegistration(file)
		if schemaErr := openapitest.Published().Validate(reply.Body.Bytes(), file); schemaErr == nil || readErr == nil {
			t.Errorf("%s: the schema says %v and the reader %v; want both to refuse", mistake[1], schemaErr, readErr)
		}
	}
}

func TestProgramsDoNotLinkTheValidator(t *testing.T) {
	t.Parallel()
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../../../cmd/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(linked), "internal/web/openapi\n") || strings.Contains(string(linked), "jsonschema") {
		t.Error("the programs must link the document, and not its validator")
	}
}
