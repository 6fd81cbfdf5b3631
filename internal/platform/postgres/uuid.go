package postgres

import (
	"errors"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
)

// registerUUID moves ids as their 16 bytes. Left alone, pgx finds their
// database/sql methods, and prints and parses each one.
func registerUUID(types *pgtype.Map) {
	element := &pgtype.Type{Name: "uuid", OID: pgtype.UUIDOID, Codec: uuidCodec{}}
	types.RegisterType(element)
	types.RegisterType(&pgtype.Type{Name: "_uuid", OID: pgtype.UUIDArrayOID, Codec: &pgtype.ArrayCodec{ElementType: element}})
}

type uuidCodec struct{ pgtype.UUIDCodec }

func (c uuidCodec) PlanEncode(m *pgtype.Map, oid uint32, format int16, value any) pgtype.EncodePlan {
	if _, ours := value.(uuid.UUID); ours && format == pgtype.BinaryFormatCode {
		return uuidPlan{}
	}
	return c.UUIDCodec.PlanEncode(m, oid, format, value)
}

func (c uuidCodec) PlanScan(m *pgtype.Map, oid uint32, format int16, target any) pgtype.ScanPlan {
	if _, ours := target.(*uuid.UUID); ours && format == pgtype.BinaryFormatCode {
		return uuidPlan{}
	}
	return c.UUIDCodec.PlanScan(m, oid, format, target)
}

type uuidPlan struct{}

var errNotUUID = errors.New("not a uuid.UUID")

func (uuidPlan) Encode(value any, buf []byte) ([]byte, error) {
	if id, ok := value.(uuid.UUID); ok {
		return append(buf, id[:]...), nil
	}
	return nil, errNotUUID
}

func (uuidPlan) Scan(src []byte, target any) error {
	if id, ok := target.(*uuid.UUID); ok {
		return id.UnmarshalBinary(src)
	}
	return errNotUUID
}
