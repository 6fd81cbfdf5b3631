package console

import (
	"encoding/base64"
	"encoding/binary"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/secret"
)

const (
	sessionCookie   = "govern_session"
	sessionLifetime = 12 * time.Hour

	// sessionOwner keeps anything else that the keyring has sealed from passing for a session.
	sessionOwner = "console session"
)

// session is all that a signed-in browser holds. No process stores it, so any can
// serve it; and it names the key by its hash, so it cannot be turned back into the key.
type session struct {
	EndsAt  int64 // Unix seconds
	KeyHash [32]byte
}

func (s session) seal(keyring *secret.Keyring) string {
	plain, _ := binary.Append(nil, binary.BigEndian, s) // its size is fixed, so this cannot fail
	sealed := keyring.Seal(string(plain), []byte(sessionOwner))
	return sealed.KeyID + "." + base64.RawURLEncoding.EncodeToString(sealed.Ciphertext)
}

func openSession(keyring *secret.Keyring, cookie string, now time.Time) (s session, live bool) {
	keyID, encoded, _ := strings.Cut(cookie, ".")
	ciphertext, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return s, false
	}
	plain, err := keyring.Open(secret.Sealed{KeyID: keyID, Ciphertext: ciphertext}, []byte(sessionOwner))
	if err != nil {
		return s, false
	}
	_, err = binary.Decode([]byte(plain), binary.BigEndian, &s)
	return s, err == nil && now.Unix() < s.EndsAt
}

// sessionKey returns the key that the visitor signed in with, if it is still live.
func (v *visit) sessionKey() (govern.Key, error) {
	for _, cookie := range v.r.CookiesNamed(sessionCookie) {
		if s, live := openSession(v.Keyring, cookie.Value, time.Now()); live {
			return v.adminKey(s.KeyHash[:])
		}
	}
	return govern.Key{}, govern.Errorf(govern.CodeUnauthenticated, "sign in first")
}

func (v *visit) adminKey(hash []byte) (govern.Key, error) {
	key, err := v.Registry.AuthenticateHash(v.ctx, hash)
	switch {
	case err != nil:
		return govern.Key{}, err
	case key.Role != govern.RoleAdmin:
		return govern.Key{}, govern.Errorf(govern.CodeForbidden, "The console needs an admin key, and this key's role is %s.", key.Role)
	}
	return key, nil
}

type signInForm struct{ Next, Problem string }

func showSignIn(v *visit) error {
	return v.show("sign-in", "Sign in", signInForm{Next: withinConsole(v.param("next"))})
}

func signIn(v *visit) error {
	hash := secret.Hash(strings.TrimSpace(v.r.PostForm.Get("key")))
	key, err := v.adminKey(hash)
	switch code := govern.CodeOf(err); {
	case code == govern.CodeUnauthenticated:
		return v.render(http.StatusForbidden, "sign-in", "Sign in", signInForm{v.back(), "That key is unknown or revoked."})
	case code == govern.CodeForbidden:
		return v.render(http.StatusForbidden, "sign-in", "Sign in", signInForm{v.back(), err.Error()})
	case err != nil:
		return err
	}
	s := session{EndsAt: time.Now().Add(sessionLifetime).Unix(), KeyHash: [32]byte(hash)}
	v.setCookie(sessionCookie, s.seal(v.Keyring), sessionLifetime)
	v.Log.InfoContext(v.ctx, "signed in to the console", "key_id", key.ID)
	v.redirect(v.back())
	return nil
}

func signOut(v *visit) error {
	v.clearCookie(sessionCookie)
	v.redirect(Path + "/sign-in")
	return nil
}

func (v *visit) setCookie(name, value string, lifetime time.Duration) {
	// Lax, so that a link in an alert opens its page. No GET changes anything.
	http.SetCookie(v.w, &http.Cookie{ //nolint:gosec // Secure would lock out a console that is served by plain http
		Name: name, Value: value, Path: Path, MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: cameByHTTPS(v.r),
	})
}

func (v *visit) clearCookie(name string) { v.setCookie(name, "", -time.Second) }

// cameByHTTPS also sees through a proxy that ends TLS and says nothing of it, by the browser's
// own Origin. Both headers can be forged, but only to make the forger's cookie stricter.
func cameByHTTPS(r *http.Request) bool {
	return r.TLS != nil || strings.HasPrefix(r.Header.Get("X-Forwarded-Proto"), "https") || strings.HasPrefix(r.Header.Get("Origin"), "https:")
}

// withinConsole returns an address if it is one of the console's pages, and otherwise the overview's.
func withinConsole(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "" || u.Host != "" || !strings.HasPrefix(path.Clean(u.Path), Path+"/") {
		return Path
	}
	return (&url.URL{Path: path.Clean(u.Path), RawQuery: u.Query().Encode()}).String()
}
