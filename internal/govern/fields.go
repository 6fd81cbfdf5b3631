package govern

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

var closed = json.RejectUnknownMembers(true)

// Decode reads a request body that may hold only the fields of into.
func Decode(body []byte, into any) error { return decode(body, "", into, closed) }

// decode reads data, which stands at the dotted path in its request.
func decode(data []byte, path string, into any, opts ...json.Options) error {
	err := strictjson.Unmarshal(data, into, append(opts, strictjson.Habits)...)
	if wrong, ok := errors.AsType[*strictjson.FieldError](err); ok {
		return Invalid(cmp.Or(strings.Trim(path+"."+wrong.Field, "."), "body"), "%s", wrong.Problem)
	}
	if err == nil {
		return nil
	}
	if cause := strictjson.OtherFormat(data); cause != "" {
		return Errorf(CodeInvalidJSON, "%s (%v)", cause, err)
	}
	return Errorf(CodeInvalidJSON, "not valid UTF-8 JSON: %v", err)
}

// CheckName applies the one rule for keys, ids, names and references.
func CheckName(field, name string) error {
	switch {
	case name == "":
		return Invalid(field, "is required")
	case !utf8.ValidString(name):
		return Invalid(field, "must be UTF-8")
	case utf8.RuneCountInString(name) > MaxNameLength:
		return Invalid(field, "is longer than %d characters", MaxNameLength)
	case strings.ContainsFunc(name, unicode.IsControl):
		return Invalid(field, "must not hold control characters")
	case strings.TrimSpace(name) != name:
		return Invalid(field, "must not start or end with a space")
	}
	return nil
}

// CheckOptionalName is CheckName for a name that may be absent.
func CheckOptionalName(field, name string) error {
	if name == "" {
		return nil
	}
	return CheckName(field, name)
}

// givenName checks an optional name that restricts something. It refuses an empty
// string, as from an unset variable, which would otherwise remove the restriction.
func givenName[S ~string](field string, name *S) (string, error) {
	if name == nil {
		return "", nil
	}
	if *name == "" {
		return "", Invalid(field, "must not be empty; leave it out if there is none")
	}
	return string(*name), CheckName(field, string(*name))
}

func checkNames(field string, names []string) error {
	if len(names) == 0 {
		return Invalid(field, "must list at least one name")
	}
	for _, name := range names {
		if _, err := givenName(field, &name); err != nil {
			return err
		}
	}
	return nil
}

// ReadReference reads an identifier that hosts send as a string or a number.
func ReadReference(field string, value jsontext.Value) (string, error) {
	if !strictjson.Present(value) {
		return "", nil
	}
	if kind := value.Kind(); kind != jsontext.KindString && kind != jsontext.KindNumber {
		return "", Invalid(field, "must be a string or a number")
	}
	text := strictjson.Text(value)
	return givenName(field, &text)
}

// ParseID reads the id of a record. Text that is no id names no record.
func ParseID(what, text string) (uuid.UUID, error) {
	id, err := uuid.Parse(text)
	if err != nil {
		return id, NotFound(what)
	}
	return id, nil
}

// NewID returns an id that sorts by the time it was made.
func NewID() uuid.UUID { return uuid.Must(uuid.NewV7()) }

// objectOrEmpty returns value if it is an object, and {} if it is absent or [].
func objectOrEmpty(field string, value jsontext.Value) (jsontext.Value, error) {
	if !strictjson.Present(value) {
		return jsontext.Value("{}"), nil
	}
	switch value = strictjson.EmptyArrayAsObject(value); value.Kind() {
	case jsontext.KindBeginObject:
		return value, nil
	case jsontext.KindString:
		return nil, Invalid(field, "must be a JSON object, not a string; it may have been encoded twice")
	default:
		return nil, Invalid(field, "must be a JSON object")
	}
}

// idempotencyKey settles the key of a request that may carry it in two places.
func idempotencyKey(header, body string) (string, error) {
	const field = "idempotency_key"
	switch {
	case header == "" && body == "":
		return "", Invalid(field, "is required, in the body or as the Idempotency-Key header")
	case header != "" && body != "" && header != body:
		return "", FieldErrorf(CodeIdempotencyKeyMismatch, field, "differs from the Idempotency-Key header; send one, or make them equal")
	}
	key := cmp.Or(header, body)
	return key, CheckName(field, key)
}

func checkContractVersion(version *string) error {
	if version != nil && *version != ContractVersion {
		return FieldErrorf(CodeUnsupportedContractVersion, "contract_version", "must be %s, or absent", ContractVersion)
	}
	return nil
}

// checkWord refuses a word outside its vocabulary, and lists the vocabulary.
func checkWord[W ~string](code Code, field string, word W, vocabulary []W) error {
	if !slices.Contains(vocabulary, word) {
		return FieldErrorf(code, field, "must be one of %s", strings.Join(Recast[string](vocabulary), ", "))
	}
	return nil
}

// Recast converts a list of words from one string type to another. It never returns nil.
func Recast[To, From ~string](words []From) []To {
	recast := make([]To, len(words))
	for i, word := range words {
		recast[i] = To(word)
	}
	return recast
}

// OrNil returns nil for the zero value, which is then null in JSON and in SQL.
func OrNil[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
