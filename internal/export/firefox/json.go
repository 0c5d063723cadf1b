package firefox

import (
	"fmt"

	"github.com/go-faster/jx"
)

// object is a JSON object whose keys keep their order.
type object []field

type field struct {
	key   string
	value any
}

// column is an array that is computed as it is written, as it may have millions of items.
type column struct {
	length int
	item   func(i int) any
}

// columnOf has an item for each row.
func columnOf[Row any](rows []Row, item func(Row) any) column {
	return column{len(rows), func(i int) any { return item(rows[i]) }}
}

// repeated has the same item in every row.
func repeated(length int, item any) column { return column{length, func(int) any { return item }} }

// emptyTable has the given columns, and no rows.
func emptyTable(columns ...string) object {
	table := object{{"length", 0}}
	for _, name := range columns {
		table = append(table, field{name, column{}})
	}
	return table
}

// encode writes a value. The encoder's Close reports a failure.
func encode(e *jx.Encoder, value any) {
	switch v := value.(type) {
	case nil:
		e.Null()
	case bool:
		e.Bool(v)
	case int:
		e.Int(v)
	case int64:
		e.Int64(v)
	case uint32:
		e.UInt32(v)
	case float64:
		e.Float64(v)
	case string:
		e.Str(v)
	case []string:
		encode(e, columnOf(v, func(s string) any { return s }))
	case []object:
		encode(e, columnOf(v, func(o object) any { return o }))
	case column:
		e.ArrStart()
		for i := range v.length {
			encode(e, v.item(i))
		}
		e.ArrEnd()
	case object:
		e.ObjStart()
		for _, f := range v {
			e.FieldStart(f.key)
			encode(e, f.value)
		}
		e.ObjEnd()
	default:
		panic(fmt.Sprintf("firefox: no JSON for %T", value))
	}
}
