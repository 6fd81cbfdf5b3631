package permits

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/secret"
)

const credentialPrefix = "gov_permit_"

// Credential is the secret that redeems a permit. It starts with its proposal's id, which says which
// row to lock. It ends with the proposal's size, so that the API can reserve memory for the reply
// before the permit is spent. The stored hash covers both, so an altered credential redeems nothing.
type Credential string

func newCredential(proposalID uuid.UUID, size int) Credential {
	return Credential(secret.NewToken(credentialPrefix+hex.EncodeToString(proposalID[:])+"_") + "." + strconv.Itoa(size))
}

// Size is how many bytes a redemption will load.
func (c Credential) Size() int {
	_, digits, _ := strings.Cut(string(c), ".")
	size, _ := strconv.Atoi(digits) // whatever else is there names no permit
	return min(max(0, size), 2*govern.MaxBodyBytes)
}

func (c Credential) proposalID() uuid.UUID {
	named, _, _ := strings.Cut(strings.TrimPrefix(string(c), credentialPrefix), "_")
	id, _ := uuid.Parse(named) // whatever else this gives names no permit
	return id
}

func (c Credential) hash() []byte { return secret.Hash(string(c)) }
