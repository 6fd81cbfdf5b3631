package postgres

import (
	"bytes"
	"context"
	"slices"
)

// AreLiveKeys reports for each hash whether it is a live key's.
func (s Store) AreLiveKeys(ctx context.Context, hashes [][]byte) ([]bool, error) {
	live, err := s.q.LiveHashes(ctx, hashes)
	return convert(hashes, func(hash []byte) bool {
		return slices.ContainsFunc(live, func(found []byte) bool { return bytes.Equal(found, hash) })
	}), err
}
