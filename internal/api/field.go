package api

import (
	"encoding/json"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
)

// Field is a member of a request that may be left out, null or a value.
type Field[T any] struct {
	Given bool
	Value *T // nil if null
}

// Value returns a field that is set to v.
func Value[T any](v T) Field[T] { return Field[T]{Given: true, Value: &v} }

// Null returns a field that clears what it names.
func Null[T any]() Field[T] { return Field[T]{Given: true} }

// MarshalJSON implements [json.Marshaler].
func (f Field[T]) MarshalJSON() ([]byte, error) { return json.Marshal(f.Value) }

// UnmarshalJSON implements [json.Unmarshaler].
func (f *Field[T]) UnmarshalJSON(data []byte) error {
	*f = Null[T]()
	return json.Unmarshal(data, &f.Value)
}

// Schema implements [huma.SchemaProvider].
func (Field[T]) Schema(r huma.Registry) *huma.Schema {
	schema := r.Schema(reflect.TypeFor[T](), true, "")
	schema.Nullable = true
	return schema
}

func (f Field[T]) isNull() bool { return f.Given && f.Value == nil }

// with returns the field with another value, if it is given.
func (f Field[T]) with(value *T) Field[T] {
	if f.Given {
		f.Value = value
	}
	return f
}

// Assign stores a given field in *target, and null as the zero value.
func (f Field[T]) Assign(target *T) {
	switch {
	case f.Value != nil:
		*target = *f.Value
	case f.Given:
		*target = *new(T)
	}
}
