package config

import (
	"reflect"
	"strings"
)

// field is a setting or a visitor's option.
type field struct {
	key   string
	tag   reflect.StructTag
	value reflect.Value
}

// fieldsOf lists the tagged fields of a struct, or of the struct that v points to.
func fieldsOf(v reflect.Value) (fields []field) {
	v = reflect.Indirect(v)
	if v.Kind() != reflect.Struct {
		return nil
	}
	for f, value := range v.Fields() {
		if key, _, _ := strings.Cut(f.Tag.Get("yaml"), ","); key != "" && key != "-" && f.IsExported() {
			fields = append(fields, field{key, f.Tag, value})
		}
	}
	return fields
}

func (f field) choices() []string {
	return strings.FieldsFunc(f.tag.Get("choices"), func(r rune) bool { return r == ',' })
}

func (f field) flag() (name, shorthand string) {
	name, shorthand, _ = strings.Cut(f.tag.Get("flag"), ",")
	return name, shorthand
}
