package govern

import (
	"bytes"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tonetify/govern/internal/govern/strictjson"
)

var (
	apiKeyName = regexp.MustCompile(`(?i)^api[-_]?key$`)
	// Not url.Parse: a URL that it refuses can still hold a password.
	urlWithUser = regexp.MustCompile(`^\s*[A-Za-z][A-Za-z0-9+.-]*://[^/?#\s]*@`)
)

// refusePlaintextSecrets searches a whole registration, since all of it is stored and shown.
func refusePlaintextSecrets(data []byte) error {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data))
	var names [strictjson.MaxDepth + 1]string // by depth; an array's items go by the array's name
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return nil //nolint:nilerr // data is valid JSON, so this is its end
		}
		depth := dec.StackDepth()
		container, position := dec.StackIndex(depth)
		switch kind := token.Kind(); {
		case kind == jsontext.KindBeginArray:
			names[depth] = names[depth-1]
		case kind != jsontext.KindString:
		case container == jsontext.KindBeginObject && position%2 == 1:
			names[depth] = token.String()
		case apiKeyName.MatchString(names[depth]) && token.String() != "":
			return FieldErrorf(CodePlaintextKey, strictjson.Path(dec.StackPointer()),
				"holds a plaintext key; remove it, and use api_key_env or credential_id")
		case urlWithUser.MatchString(token.String()):
			return FieldErrorf(CodePlaintextKey, strictjson.Path(dec.StackPointer()),
				"is a URL with a user or password; remove them, and use api_key_env or credential_id")
		}
	}
}
