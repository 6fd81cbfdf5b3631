package console

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/usecase/registry"
)

const (
	keysPath = Path + "/keys"
	// spentFormCookie names the form that last made a secret. A browser that reloads the secret's page sends that form again.
	spentFormCookie = "govern_spent_form"
)

type keyList struct {
	listing[govern.Key]

	Form    url.Values // as it was sent, if it was refused
	Problem string
	FormID  string
}

func listKeys(v *visit) error { return v.showKeys(http.StatusOK, keyList{}) }

func (v *visit) showKeys(status int, list keyList) error {
	page, err := v.Registry.Keys(v.ctx, v.key, v.paging())
	if err != nil {
		return err
	}
	list.listing, list.FormID = listingOf(v, page), rand.Text()
	return v.render(status, "keys", "Keys", list)
}

func createKey(v *visit) error {
	request := govern.KeyRequest{
		Role: govern.Role(v.param("role")), Name: v.param("name"), Email: v.param("email"),
		Host: v.param("host"), Profile: v.param("profile"), HostTenant: v.param("tenant"),
		Tools: strings.FieldsFunc(v.param("tools"), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }),
	}
	if writer := v.param("writer"); writer != "" {
		request.Writers = []govern.Writer{govern.Writer(writer)}
	}
	var err error
	if request.ExpiresIn, err = time.ParseDuration(cmp.Or(v.param("expires_in"), "0")); err != nil {
		return govern.Invalid("expires_in", "must be one of the form's choices")
	}
	issued, err := v.Registry.CreateKey(v.ctx, v.key, request)
	if govern.Classes[govern.CodeOf(govern.NamedInBody(err))] == govern.ClassInvalid {
		return v.showKeys(http.StatusUnprocessableEntity, keyList{Form: v.r.PostForm, Problem: err.Error()})
	}
	if err != nil {
		return err
	}
	return v.showSecret(issued)
}

func rotateKey(v *visit) error {
	id, err := govern.ParseID("key", v.r.PathValue("id"))
	if err != nil {
		return err
	}
	overlap, err := time.ParseDuration(v.param("overlap"))
	if err != nil {
		return govern.Invalid("overlap", "must be one of the form's choices")
	}
	issued, err := v.Registry.RotateKey(v.ctx, v.key, id, overlap)
	if err != nil {
		return err
	}
	return v.showSecret(issued)
}

// once refuses a form that has made a secret already. A second would be a key that nobody wanted, or would end the one just copied.
func once(handle func(*visit) error) func(*visit) error {
	return func(v *visit) error {
		if spent, err := v.r.Cookie(spentFormCookie); err == nil && spent.Value == v.param("form") {
			return govern.Errorf(govern.CodeConfirmationRequired, "this form was sent before, and its secret cannot be shown again; if you did not copy it, rotate the key")
		}
		return handle(v)
	}
}

// showSecret answers the form itself. A redirect would have to carry the secret in an address or a cookie.
func (v *visit) showSecret(issued govern.IssuedKey) error {
	v.setCookie(spentFormCookie, v.param("form"), registry.SessionLifetime)
	return v.show("secret", "A new secret", issued)
}

func revokeKey(v *visit) error {
	id, err := govern.ParseID("key", v.r.PathValue("id"))
	if err != nil {
		return err
	}
	if _, err := v.Registry.RevokeKey(v.ctx, v.key, id); err != nil {
		return err
	}
	v.done("revoked", keysPath)
	return nil
}

type option struct {
	Value, Label string
	Chosen       bool
}

// choose makes a form's options from values and labels in turn.
func choose(chosen string, pairs ...string) (options []option) {
	for pair := range slices.Chunk(pairs, 2) {
		options = append(options, option{pair[0], pair[1], pair[0] == chosen})
	}
	return options
}
