package postgres

import (
	"slices"

	"github.com/jackc/pgx/v5/pgtype"
)

// registerByteaArray allocates the buffer for a whole array before it is encoded. By default pgx
// grows the buffer by a quarter at a time, which copies a batch of bodies about five times.
func registerByteaArray(types *pgtype.Map) {
	element, _ := types.TypeForOID(pgtype.ByteaOID) // built in
	types.RegisterType(&pgtype.Type{Name: "_bytea", OID: pgtype.ByteaArrayOID, Codec: byteaArrayCodec{&pgtype.ArrayCodec{ElementType: element}}})
}

type byteaArrayCodec struct{ *pgtype.ArrayCodec }

func (c byteaArrayCodec) PlanEncode(m *pgtype.Map, oid uint32, format int16, value any) pgtype.EncodePlan {
	if values, ours := value.([][]byte); ours {
		return preallocatingPlan{c.ArrayCodec.PlanEncode(m, oid, format, pgtype.FlatArray[[]byte](values))}
	}
	return c.ArrayCodec.PlanEncode(m, oid, format, value)
}

type preallocatingPlan struct{ array pgtype.EncodePlan }

func (p preallocatingPlan) Encode(value any, buf []byte) ([]byte, error) {
	const headerBytes, lengthBytes = 20, 4
	values, _ := value.([][]byte) // the only type that gets this plan
	room := headerBytes
	for _, v := range values {
		room += lengthBytes + len(v)
	}
	return p.array.Encode(pgtype.FlatArray[[]byte](values), slices.Grow(buf, room))
}
