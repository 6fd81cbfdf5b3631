package postgres

import (
	"encoding/binary"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
)

// Clock allows for a difference between this machine's clock and the database's. Do not pass its times
// to time.Until or time.Since, which use the machine's clock alone: subtract them from each other.
type Clock struct {
	skew atomic.Int64
}

// Now is the time for all that goes on record, and for every deadline. It is the
// later of the two clocks, so that nothing outlives its deadline while either is right.
func (c *Clock) Now() time.Time { return time.Now().Add(max(0, c.Skew())) }

// ServerNow is the database's time, for comparing with what its own now() wrote.
func (c *Clock) ServerNow() time.Time { return time.Now().Add(c.Skew()) }

// Skew is how far the database's clock is ahead of this machine's. It is negative if it is behind.
func (c *Clock) Skew() time.Duration { return time.Duration(c.skew.Load()) }

// NewID returns an id whose time is Now.
func (c *Clock) NewID() uuid.UUID {
	id := govern.NewID()
	lead := uint64(max(0, c.Skew()).Milliseconds())
	binary.BigEndian.PutUint64(id[:], binary.BigEndian.Uint64(id[:])+lead<<16) // its first 48 bits count milliseconds
	return id
}

// observe updates the skew from a time that the server told, between the local times asked and answered. That gives
// a range for the skew, which moves only if it is outside the range, so a slow reply does not make the clock jump.
func (c *Clock) observe(told, asked, answered time.Time) {
	least, most := told.Sub(answered), told.Add(time.Microsecond).Sub(asked)
	c.skew.Store(int64(min(max(c.Skew(), least), most)))
}
