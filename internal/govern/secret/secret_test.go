package secret_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"regexp"
	"strings"
	"testing"

	"github.com/tonetify/govern/internal/govern/secret"
)

const plain = "the host's own key"

var owner = []byte("row 1")

func keyring(t *testing.T, keys ...string) *secret.Keyring {
	t.Helper()
	ring, err := secret.ParseKeyring(strings.Join(keys, ", "))
	if err != nil {
		t.Fatal(err)
	}
	return ring
}

func TestFirstKeyEncryptsAndAllDecrypt(t *testing.T) {
	t.Parallel()
	old, current := secret.NewKey(), secret.NewKey()
	before, during, after := keyring(t, old), keyring(t, current, old), keyring(t, current)
	if got, err := during.Open(before.Seal(plain, owner), owner); got != plain || err != nil {
		t.Errorf("the second key opens %q, %v", got, err)
	}
	if got, err := after.Open(during.Seal(plain, owner), owner); got != plain || err != nil {
		t.Errorf("the first key alone opens %q, %v", got, err)
	}
	if _, err := after.Open(before.Seal(plain, owner), owner); err == nil || !strings.Contains(err.Error(), "GOVERN_ENCRYPTION_KEYS") {
		t.Errorf("a missing key gives %v, want the setting named", err)
	}
}

func TestSealedSecretIsHiddenAndBoundToItsOwner(t *testing.T) {
	t.Parallel()
	ring := keyring(t, secret.NewKey())
	sealed := ring.Seal(plain, owner)
	if bytes.Contains(sealed.Ciphertext, []byte(plain)) || bytes.Equal(sealed.Ciphertext, ring.Seal(plain, owner).Ciphertext) {
		t.Error("the ciphertext shows the secret, or that two are equal")
	}
	if _, err := ring.Open(sealed, []byte("row 2")); err == nil {
		t.Error("it opens for another owner")
	}
	for i := range sealed.Ciphertext {
		flipped := bytes.Clone(sealed.Ciphertext)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, sealed.Ciphertext[:i]} {
			if _, err := ring.Open(secret.Sealed{KeyID: sealed.KeyID, Ciphertext: damaged}, owner); err == nil {
				t.Errorf("it opens with damage at byte %d", i)
			}
		}
	}
}

func TestBadKeyIsNamedAndNotQuoted(t *testing.T) {
	t.Parallel()
	good := secret.NewKey()
	for _, bad := range []string{"", "not base64!", base64.StdEncoding.EncodeToString(make([]byte, 16)), strings.Repeat("ab", 32)} {
		_, err := secret.ParseKeyring(good + "," + bad)
		if want := "key 2 is not 32 bytes in base64; make one with: openssl rand -base64 32"; err == nil || err.Error() != want {
			t.Errorf("%q gives %v", bad, err)
		}
	}
}

func TestTokensAreLongAndDistinct(t *testing.T) {
	t.Parallel()
	if a, b := secret.NewToken("gov_"), secret.NewToken("gov_"); a == b || !regexp.MustCompile(`^gov_[\w-]{43}$`).MatchString(a) {
		t.Errorf("got %s and %s", a, b)
	}
}

// Hashes are stored, so a change here would lock every key out.
func TestHashIsSHA256(t *testing.T) {
	t.Parallel()
	if got := hex.EncodeToString(secret.Hash("abc")); got != "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" {
		t.Errorf("got %s", got)
	}
}
