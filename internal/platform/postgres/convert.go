package postgres

func convert[Row, Value any](rows []Row, one func(Row) Value) []Value {
	values := make([]Value, len(rows))
	for i, row := range rows {
		values[i] = one(row)
	}
	return values
}

func orZero[T any](nullable *T) (value T) {
	if nullable != nil {
		value = *nullable
	}
	return value
}

// int4 narrows a count or a limit. All of them are bounded far below 2³¹.
func int4(n int) int32 { return int32(n) }
