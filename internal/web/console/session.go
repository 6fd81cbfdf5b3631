package console

import (
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/usecase/registry"
)

const sessionCookie = "govern_session"

// sessionKey returns the key that the visitor signed in with, if it and the session are still live.
func (v *visit) sessionKey() (govern.Key, error) {
	cookie, err := v.r.Cookie(sessionCookie)
	if err != nil {
		return govern.Key{}, govern.Errorf(govern.CodeUnauthenticated, "sign in first")
	}
	return v.Registry.SessionKey(v.ctx, cookie.Value)
}

type signInForm struct{ Next, Problem string }

func showSignIn(v *visit) error {
	return v.show("sign-in", "Sign in", signInForm{Next: withinConsole(v.param("next"))})
}

func signIn(v *visit) error {
	key, session, err := v.Registry.SignIn(v.ctx, strings.TrimSpace(v.r.PostForm.Get("key")))
	switch code := govern.CodeOf(err); {
	case code == govern.CodeUnauthenticated:
		return v.render(http.StatusForbidden, "sign-in", "Sign in", signInForm{v.back(), "That key is unknown, expired or revoked."})
	case code == govern.CodeForbidden:
		return v.render(http.StatusForbidden, "sign-in", "Sign in", signInForm{v.back(), "The console needs an admin's or a viewer's key, and this key's role is " + string(key.Role) + "."})
	case err != nil:
		return err
	}
	v.setCookie(sessionCookie, session, registry.SessionLifetime)
	v.Log.InfoContext(v.ctx, "signed in to the console", "key_id", key.ID)
	v.redirect(v.back())
	return nil
}

func signOut(v *visit) error {
	// The cookie stays if this fails, so that the visitor does not take a live session for ended.
	if cookie, err := v.r.Cookie(sessionCookie); err == nil {
		if err := v.Registry.SignOut(v.ctx, cookie.Value); err != nil {
			return err
		}
	}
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
